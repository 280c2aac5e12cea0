// Package jsonscan finds the structure of JSON text without decoding it, so that a reader can
// check limits, know offsets and pass over what it does not need. It is safe on invalid text, but
// leaves judging the syntax to encoding/json.
package jsonscan

import (
	"bytes"
	"encoding/json"
)

// Scanner steps through the brackets, commas and strings of a text.
type Scanner struct {
	Text []byte
	// Start and End are the offsets of the last token. The next is looked for from End.
	Start, End int
}

var startsToken = [256]bool{'{': true, '}': true, '[': true, ']': true, ',': true, '"': true}

// Next returns the first byte of the next token, or 0 at the end of the text.
func (s *Scanner) Next() byte {
	text, at := s.Text, s.End
	for at < len(text) && !startsToken[text[at]] {
		at++
	}
	s.Start = at
	switch {
	case at == len(text):
		s.End = at
		return 0
	case text[at] == '"':
		s.End = stringEnd(text, at)
	default:
		s.End = at + 1
	}
	return text[at]
}

// Token returns the text of the last token. A string has its quotes.
func (s *Scanner) Token() []byte { return s.Text[s.Start:s.End] }

func stringEnd(text []byte, at int) int {
	for at++; at < len(text) && text[at] != '"'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	return min(at+1, len(text))
}

// SkipSpace returns the offset of the first byte from at on that is not white space.
func SkipSpace(text []byte, at int) int {
	for at < len(text) && text[at] <= ' ' {
		at++
	}
	return at
}

// SkipValue returns the end of the value that starts at an offset. If the value nests more than
// maxDepth deep, it returns where that happens, and false.
func SkipValue(text []byte, at, maxDepth int) (end int, ok bool) {
	if at < len(text) && !startsToken[text[at]] {
		for at < len(text) && text[at] > ' ' && !startsToken[text[at]] {
			at++
		}
		return at, true
	}
	scanner, depth := Scanner{Text: text, End: at}, 0
	for {
		switch scanner.Next() {
		case 0:
			return scanner.End, true
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if depth > maxDepth {
			return scanner.Start, false
		}
		if depth <= 0 {
			return scanner.End, true
		}
	}
}

// Unquote returns what a string token says. Without escapes, that is a part of the token. It is
// empty for an invalid token.
func Unquote(token []byte) []byte {
	if len(token) >= 2 && bytes.IndexByte(token, '\\') < 0 {
		return token[1 : len(token)-1]
	}
	var text string
	_ = json.Unmarshal(token, &text) // Callers check the syntax of the whole text.
	return []byte(text)
}
