package codec_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/greenroom/greenroom/internal/load/codec"
)

func saved(t testing.TB, value any) []byte {
	t.Helper()
	data, err := codec.MarshalState(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// goblinState is what the first release wrote for goblin().
const goblinState = "8aa4626f726ed6ff3b9aca00a4626f737385a4626f726ec70cff00000000fffffff1886e0900a46e616d65a0a473697a65920000a56c65" +
	"76656c09a66865616c746800a46e616d65b0476f62656c696e20c3a93a20312e3130a473697a65920000a564726f70739482a46974656d" +
	"a474727565a66368616e6365ca3e80000082a46974656da3303037a66368616e6365ca3f80000082a46974656da23c3ca66368616e6365" +
	"ca0000000082a46974656da0a66368616e6365ca00000000a56578747261a474657874a56c6576656cfda6666c79696e67c3a66865616c" +
	"7468cd012ca672657369737485a23c3c04a3696365d1ff38a46163696403a46669726501a46e756c6c05"

func TestStateKeepsItsBytes(t *testing.T) {
	for _, value := range []any{goblin(), new(goblin())} {
		if got := hex.EncodeToString(saved(t, value)); got != goblinState {
			t.Errorf("%T: got %s", value, got)
		}
	}
}

type link struct {
	Next *link `json:"next"`
}

func chain(length int) (first *link) {
	for range length {
		first = &link{first}
	}
	return first
}

type (
	Endless   struct{ *Endless }
	pointless *pointless
	hidden    struct{ Gold int }
	writeOnly struct{ Number int }
)

func (writeOnly) MarshalText() ([]byte, error) { return []byte("one"), nil }

func TestStateThatCouldNotLoadIsRefused(t *testing.T) {
	ring, list, table, box := &link{}, make([]any, 1), map[string]any{}, new(any)
	ring.Next, list[0], table["self"], *box = ring, list, table, box
	type heavy struct {
		Spare [1 << 12]int `json:"-"`
	}
	for name, test := range map[string]struct {
		value any
		cause string
	}{
		"pointer cycle":      {ring, "refers to itself"},
		"slice cycle":        {list, "refers to itself"},
		"map cycle":          {table, "refers to itself"},
		"interface cycle":    {box, "refers to itself"},
		"too deep":           {chain(codec.MaxDepth + 1), "256 deep"},
		"embeds itself":      {Endless{}, "embeds or points to itself"},
		"inside any":         {[]any{[]Endless{}}, "embeds or points to itself"},
		"points to itself":   {pointless(nil), "embeds or points to itself"},
		"int keys in any":    {monster{Extra: map[int]int{1: 2}}, "could not be loaded"},
		"list as a key":      {map[any]int{[1]int{1}: 2}, "could not be loaded"},
		"interface":          {struct{ S fmt.Stringer }{time.Second}, "could not be loaded"},
		"unexported pointer": {struct{ *hidden }{&hidden{1}}, "could not be loaded"},
		"no unmarshal":       {writeOnly{}, "could not be loaded"},
		"function":           {struct{ F func() }{}, "unsupported func()"},
		"uintptr":            {uintptr(1), "cannot save uintptr"},
		"memory":             {make([]heavy, 3000), "times its size"},
		"one name twice": {struct {
			Common
			Title string `json:"name"`
		}{}, `two fields named "name"`},
	} {
		if data, err := codec.MarshalState(test.value); data != nil || err == nil || !strings.Contains(err.Error(), test.cause) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestSharedPartsCannotMultiplyForEver(t *testing.T) {
	if testing.Short() {
		t.Skip("it walks sixteen million values")
	}
	t.Parallel()
	var doubled []any
	for range 100 {
		doubled = []any{doubled, doubled}
	}
	if _, err := codec.MarshalState(doubled); !errors.Is(err, codec.ErrTooLarge) {
		t.Error(err)
	}
}

func TestUnusualStateComesBack(t *testing.T) {
	type cell struct{ X, Y int }
	for _, value := range []any{
		7, "text", []byte{1}, chain(codec.MaxDepth), map[cell]bool{{1, 2}: true}, netip.MustParseAddr("192.0.2.1"),
		struct{ Gold big.Int }{*big.NewInt(5)}, struct{ hidden }{hidden{3}}, struct{ S fmt.Stringer }{},
		struct {
			Common `json:"common"`
		}{Common{"named"}},
		struct {
			Title string `json:"name"`
			Common
		}{"outer", Common{"shadowed"}},
	} {
		loaded := reflect.New(reflect.TypeOf(value))
		if err := codec.UnmarshalState(saved(t, value), loaded.Interface()); err != nil || !reflect.DeepEqual(loaded.Elem().Interface(), value) {
			t.Errorf("%#v came back as %#v: %v", value, loaded.Elem(), err)
		}
	}
}

func TestFieldsComeAndGo(t *testing.T) {
	type newDrop struct {
		Item   string `json:"item"`
		Amount int    `json:"amount"`
	}
	type later struct {
		Level int64     `json:"level"`
		Mood  string    `json:"mood"`
		Drops []newDrop `json:"drops"`
		Boss  *later    `json:"boss"`
	}
	got := later{}
	if err := codec.UnmarshalState(saved(t, goblin()), &got); err != nil {
		t.Fatal(err)
	}
	want := later{Level: -3, Drops: []newDrop{{Item: "true"}, {Item: "007"}, {Item: "<<"}, {}}, Boss: &later{Level: 9}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	var narrowed struct {
		Health uint8 `json:"health"`
	}
	if err := codec.UnmarshalState(saved(t, goblin()), &narrowed); !errors.Is(err, codec.ErrMalformed) {
		t.Errorf("300 in a uint8: %v", err)
	}
}

func randomValue(random *rand.Rand, depth int) reflect.Value {
	leaves := []any{
		true, int8(-3), uint64(math.MaxUint64), float32(1.5), 2.5, "x", []byte{1}, [2]byte{1, 2}, time.Unix(5, 6),
		time.Second, []string{"a"}, writeOnly{}, netip.MustParseAddr("192.0.2.1"), 1i, hidden{1}, msgpack.RawMessage{1},
	}
	if depth == 0 {
		return reflect.ValueOf(leaves[random.IntN(len(leaves))])
	}
	inner := randomValue(random, depth-1)
	var outer reflect.Value
	switch key := randomValue(random, 0); random.IntN(5) {
	case 0:
		outer = reflect.New(inner.Type())
		outer.Elem().Set(inner)
	case 1:
		outer = reflect.Append(reflect.Zero(reflect.SliceOf(inner.Type())), inner)
	case 2:
		outer = reflect.ValueOf([]any{inner.Interface()})
	case 3:
		if !key.Comparable() {
			return inner
		}
		outer = reflect.MakeMap(reflect.MapOf(key.Type(), inner.Type()))
		outer.SetMapIndex(key, inner)
	default:
		outer = reflect.New(reflect.StructOf([]reflect.StructField{
			{Name: "A", Type: inner.Type(), Tag: `json:"a,omitempty"`}, {Name: "B", Type: key.Type()},
		})).Elem()
		outer.Field(0).Set(inner)
	}
	return outer
}

func TestWhatIsSavedLoads(t *testing.T) {
	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range 1000 {
		value := randomValue(random, random.IntN(4))
		data, err := codec.MarshalState(value.Interface())
		if err != nil {
			continue
		}
		accepted++
		if err := codec.UnmarshalState(data, reflect.New(value.Type()).Interface()); err != nil {
			t.Fatalf("%#v: %v", value, err)
		}
		if text, err := codec.StateJSON(data); err != nil || !json.Valid(text) {
			t.Fatalf("%#v as JSON: %s, %v", value, text, err)
		}
	}
	if accepted < 600 || accepted > 950 {
		t.Errorf("%d of 1000 values were saved", accepted)
	}
}

func TestStateJSON(t *testing.T) {
	for want, value := range map[string]any{
		`{"item":"a\"b","chance":0.1}`:     drop{`a"b`, 0.1},
		`{"1":null,"-2":[]}`:               map[int][]int{1: nil, -2: {}},
		`[[[1,2],true]]`:                   map[[2]int]bool{{1, 2}: true},
		`["NaN","+Inf","AAE=","ok",{}]`:    []any{math.NaN(), math.Inf(1), []byte{0, 1}, []byte("ok"), struct{}{}},
		`"2001-09-09T01:46:40.000000005Z"`: time.Unix(1e9, 5),
		`18446744073709551615`:             uint64(math.MaxUint64),
		`null`:                             nil,
	} {
		if got, err := codec.StateJSON(saved(t, value)); string(got) != want {
			t.Errorf("got %s, want %s: %v", got, want, err)
		}
	}
}

func FuzzState(f *testing.F) {
	whole := saved(f, goblin())
	f.Add(whole)
	for index := range whole {
		damaged := bytes.Clone(whole)
		damaged[index] ^= 0xdd
		f.Add(damaged)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, into := range []any{new(monster), new(drop), new(any)} {
			if err := codec.UnmarshalState(data, into); err != nil && !errors.Is(err, codec.ErrMalformed) {
				t.Fatal(err)
			}
		}
		if text, err := codec.StateJSON(data); err == nil && !json.Valid(text) {
			t.Fatalf("%s is not JSON", text)
		}
	})
}

func BenchmarkState(b *testing.B) {
	type plain struct {
		Health int    `json:"health"`
		Target string `json:"target"`
		Drops  []drop `json:"drops"`
	}
	for name, value := range map[string]any{"plain": &plain{30, "player/42", []drop{{"key", 1}}}, "verified": new(goblin())} {
		b.Run("save/"+name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := codec.MarshalState(value); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run("load/"+name, func(b *testing.B) {
			b.ReportAllocs()
			for data := saved(b, value); b.Loop(); {
				if err := codec.UnmarshalState(data, reflect.New(reflect.TypeOf(value).Elem()).Interface()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
