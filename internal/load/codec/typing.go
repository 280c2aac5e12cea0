package codec

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// unseen names the characters that look like something else in an editor. Chat programs, word
// processors and web pages put them into text that is pasted.
var unseen = map[rune]string{
	'\t': "a tab", '\u00a0': "a no-break space", '\u202f': "a narrow no-break space", '\u2007': "a figure space",
	'\u2009': "a thin space", '\u200b': "a zero-width space", '\u3000': "an ideographic space", '\ufeff': "a byte-order mark",
	'“': "a curly quote", '”': "a curly quote", '‘': "a curly quote", '’': "a curly quote", '„': "a curly quote",
}

// oddSpaces are those of unseen that YAML takes for letters.
const oddSpaces = "\u00a0\u202f\u2007\u2009\u200b\u3000\ufeff"

// misplacedSpace matches a tab or an odd space where YAML's syntax needs a plain one: in the
// indentation, after a key or a dash, or at the end of a line. The match ends with that character.
var misplacedSpace = regexp.MustCompile(`(?m)^[ -]*[\t` + oddSpaces + `]|^[^:#\n]*(?:: *[` + oddSpaces + `]|[` + oddSpaces + `]:)|[` + oddSpaces + `]\r?$`)

// blameSpace moves an error in a YAML text to the misplaced space that is nearest, if there is one
// within reach lines.
func blameSpace(text []byte, err error, reach int) error {
	inDocument, ok := errors.AsType[*Error](err)
	if !ok || errors.Is(err, ErrTooLarge) {
		return err
	}
	best := err
	least := reach + 1
	line := 0
	for written := range bytes.Lines(text) {
		line++
		distance := max(line-inDocument.Line, inDocument.Line-line)
		if distance >= least {
			continue
		}
		if match := bytes.TrimRight(misplacedSpace.Find(written), ":\r"); len(match) > 0 {
			char, _ := utf8.DecodeLastRune(match)
			least = distance
			best = Malformed(line, fmt.Errorf("the line has %s (%U) where plain spaces belong: %w", unseen[char], char, causeOf(err)))
		}
	}
	return best
}

// explainSyntax names the usual causes of a syntax error at an offset of a JSON text.
func explainSyntax(text []byte, offset int, cause error) error {
	char, _ := utf8.DecodeRune(text[offset:])
	switch {
	case unseen[char] != "":
		return fmt.Errorf("%s (%U) is not allowed here: %w", unseen[char], char, cause)
	case bytes.HasPrefix(text[offset:], []byte("//")) || bytes.HasPrefix(text[offset:], []byte("/*")):
		return fmt.Errorf("JSON has no comments: %w", cause)
	case (char == '}' || char == ']') && bytes.HasSuffix(bytes.TrimSpace(text[:offset]), []byte(",")) && !strings.Contains(cause.Error(), "end of"):
		return fmt.Errorf("JSON allows no comma after the last value: %w", cause)
	}
	return cause
}
