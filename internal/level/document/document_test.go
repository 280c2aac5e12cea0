package document_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/document"
)

func TestAQuotaStopsTheReadingJustPastItsLimit(t *testing.T) {
	for quota, limit := range map[document.Quota]int{document.Cells: 134_217_728, document.Objects: 1_048_576, document.Values: 16_777_216} {
		source := &document.Document{Location: "a", Text: []byte("1\n2")}
		if !source.Spend(quota, limit, 0) || source.Err() != nil {
			t.Errorf("%d is refused: %v", limit, source.Err())
		}
		if source.Spend(quota, 1, 2) || !errors.Is(source.Err(), asset.ErrTooLarge) || !strings.HasPrefix(source.Err().Error(), "a:2:") {
			t.Errorf("one more than %d gives %v", limit, source.Err())
		}
	}
}

func TestFaultsInAnyOrderHaveTheirLinesUpToAHundred(t *testing.T) {
	source := &document.Document{Location: "a", Text: []byte("1\n2\n3")}
	for index := range 500 {
		source.Malformed([]int{4, 0, 2}[index%3], "bad")
	}
	lines := strings.Split(source.Err().Error(), "\n")
	if len(lines) != 100 || strings.Join(lines[:3], "|") != "a:3: malformed: bad|a:1: malformed: bad|a:2: malformed: bad" {
		t.Errorf("got %d faults, from %q", len(lines), lines[:3])
	}
}

func TestAnEmptyFileSaysSo(t *testing.T) {
	if _, err := (&document.Document{Location: "a", Text: []byte(" \n")}).JSON(); err == nil || err.Error() != "a:1: malformed: the file is empty" {
		t.Errorf("got %v", err)
	}
}

func decoded(value document.Value) any {
	switch value.Kind() {
	case document.Bool:
		return value.Bool(false)
	case document.Number:
		return value.Float(0)
	case document.String:
		return value.Text()
	case document.Array:
		items := []any{}
		for item := range value.Items() {
			items = append(items, decoded(item))
		}
		return items
	case document.Object:
		fields, members := value.Fields(), map[string]any{}
		for _, member := range fields.Members {
			members[member.Name] = decoded(member)
		}
		return members
	}
	return nil
}

// FuzzJSON checks that walking a document finds what encoding/json decodes.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{` { "a" : [ 1 , -2e3, true,null, {}, [] ] ,"b\"\\": "]}\u00e9\\", "a": {"c":false}} `, `{"a":`, `"`, `[]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		source := &document.Document{Text: text}
		root, err := source.JSON()
		if err != nil {
			return
		}
		got := decoded(root.Value)
		var want any
		if err := json.Unmarshal(text, &want); (err != nil) != (source.Err() != nil) {
			t.Fatalf("got %v, but encoding/json says %v", source.Err(), err)
		}
		if diff := cmp.Diff(want, got); source.Err() == nil && diff != "" {
			t.Error(diff)
		}
	})
}
