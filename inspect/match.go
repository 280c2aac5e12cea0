package inspect

import (
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// closeness says how well a name answers a search. Less is closer.
type closeness int

const (
	sameName closeness = iota
	sameWords
	sameBeginning
	allWords
	mistyped
	noMatch
)

// maxSearchBytes bounds the work of comparing a search with each name.
const maxSearchBytes = 1024

// matcher compares names with what a user typed, whatever the case and the punctuation.
type matcher struct {
	typed string
	words []string
	// joined is the words with one space between them, so that "1,11" is not "11,1".
	joined string
}

func readMatcher(asked *request) matcher {
	typed := strings.TrimSpace(asked.form.Get("search"))
	if len(typed) > maxSearchBytes {
		asked.refuse("the parameter \"search\" may have %d bytes", maxSearchBytes)
	}
	words := wordsOf(typed)
	return matcher{typed, words, strings.Join(words, " ")}
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
}

// contains reports whether each word of the search is in one of the texts.
func (m matcher) contains(texts ...string) bool {
	if m.typed == "" {
		return true
	}
	all := strings.ToLower(strings.Join(texts, " "))
	for word := range strings.FieldsSeq(strings.ToLower(m.typed)) {
		if !strings.Contains(all, word) {
			return false
		}
	}
	return true
}

// rate never returns mistyped, which costs far more to find out.
func (m matcher) rate(name string) closeness {
	if name != "" && name == m.typed {
		return sameName
	}
	words := wordsOf(name)
	joined, squeezed := strings.Join(words, " "), strings.Join(words, "")
	switch {
	case len(m.words) == 0:
		return noMatch
	case joined == m.joined:
		return sameWords
	case strings.HasPrefix(joined, m.joined):
		return sameBeginning
	}
	for _, word := range m.words {
		if !strings.Contains(squeezed, word) {
			return noMatch
		}
	}
	return allWords
}

// rateLoosely allows one or two slips in each word, unless it is short.
func (m matcher) rateLoosely(name string) closeness {
	words := wordsOf(name)
	words = append(words, strings.Join(words, ""))
	for _, typed := range m.words {
		if !resemblesAny(typed, words) {
			return noMatch
		}
	}
	if len(m.words) == 0 {
		return noMatch
	}
	return mistyped
}

func resemblesAny(typed string, words []string) bool {
	slips := 0
	if len(typed) >= 4 {
		// Two swapped letters count as two slips.
		slips = 2
	}
	for _, word := range words {
		if strings.HasPrefix(word, typed) {
			return true
		}
		if max(len(word)-len(typed), len(typed)-len(word)) <= slips && levenshtein.ComputeDistance(typed, word) <= slips {
			return true
		}
	}
	return false
}
