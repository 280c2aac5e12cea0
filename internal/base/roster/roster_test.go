package roster

import "testing"

type letter struct {
	Index
	name string
}

func TestTheLastMemberTakesThePlaceOfOneThatLeaves(t *testing.T) {
	var letters, others Roster[*letter]
	a, b, c := &letter{name: "a"}, &letter{name: "b"}, &letter{name: "c"}
	expect := func(want string) {
		t.Helper()
		got := ""
		for each := range letters.All() {
			got += each.name
		}
		if got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	for _, each := range []*letter{a, b, c, a} {
		letters.Add(each)
	}
	expect("abc")
	others.Add(&letter{name: "d"})
	if others.Remove(a) || !letters.Remove(a) || letters.Remove(a) || a.Listed() {
		t.Fatal("a member leaves its own roster, once")
	}
	expect("cb")
	letters.Remove(b)
	letters.Add(a)
	expect("ca")
	letters.Remove(c)
	expect("a")
}
