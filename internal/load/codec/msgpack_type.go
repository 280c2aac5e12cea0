package codec

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

// msgpackType is what the msgpack library will make of a Go type.
type msgpackType struct {
	// fatal is set for a type that the library would follow until the stack overflows.
	fatal error
	// ambiguous is set if a struct in the type has two fields of one name, of which one would be lost.
	ambiguous error
	// plain says that whatever is encoded of the type decodes again: it holds no interface, and
	// nothing with marshalling methods.
	plain bool
	// recursive says that the type holds itself, or holds a type that does.
	recursive bool
	// opaque says that the library does not look inside the value, which encodes itself.
	opaque bool
	// fields are the indexes of the struct fields that are encoded.
	fields []int
}

var msgpackTypes typeCache[msgpackType]

func msgpackTypeOf(typ reflect.Type) *msgpackType {
	return msgpackTypes.get(typ, func(known map[reflect.Type]*msgpackType) {
		found := &msgpackType{plain: true, opaque: encodesItself(typ)}
		for _, member := range encodedFields(typ) {
			found.fields = append(found.fields, member.Index[0])
		}
		found.inspect(typ, map[reflect.Type]bool{})
		known[typ] = found
	})
}

// inspect visits every type that a value can hold. visiting is true for those that enclose typ, and
// false for those that are done.
func (m *msgpackType) inspect(typ reflect.Type, visiting map[reflect.Type]bool) {
	if encloses, seen := visiting[typ]; seen {
		m.recursive = m.recursive || encloses
		return
	}
	if embedsItself(typ, nil) {
		m.plain = false
		m.fatal = fmt.Errorf("%v embeds or points to itself without a field's name in between", typ)
		return
	}
	if typ == reflect.TypeFor[time.Time]() {
		return
	}
	if encodesItself(typ) || decodesItself(typ, true) {
		m.plain = false
	}
	visiting[typ] = true
	switch typ.Kind() {
	case reflect.Map:
		m.inspect(typ.Key(), visiting)
		m.inspect(typ.Elem(), visiting)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		m.inspect(typ.Elem(), visiting)
	case reflect.Struct:
		m.inspectStruct(typ, visiting)
	case reflect.Interface, reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128, reflect.Uintptr, reflect.UnsafePointer:
		m.plain = false
	}
	visiting[typ] = false
}

func (m *msgpackType) inspectStruct(typ reflect.Type, visiting map[reflect.Type]bool) {
	if encodesItself(typ) && decodesItself(typ, true) {
		return
	}
	for _, member := range encodedFields(typ) {
		// The library can write an unexported embedded field, but it can't always set one.
		m.plain = m.plain && member.IsExported()
		m.inspect(member.Type, visiting)
	}
	if m.fatal != nil {
		return
	}
	written, _ := msgpackFields(typ)
	for index, member := range written {
		if slices.ContainsFunc(written[:index], member.sameName) {
			m.ambiguous = fmt.Errorf("%v has two fields named %q", typ, member.name)
		}
	}
}

// embedsItself follows pointers and embedded fields, as the library does before it sees any value.
func embedsItself(typ reflect.Type, chain []reflect.Type) bool {
	if slices.Contains(chain, typ) {
		return true
	}
	chain = append(chain, typ)
	if typ.Kind() == reflect.Pointer {
		return embedsItself(typ.Elem(), chain)
	}
	return slices.ContainsFunc(encodedFields(typ), func(member reflect.StructField) bool {
		return member.Anonymous && embedsItself(member.Type, chain)
	})
}

func encodesItself(typ reflect.Type) bool {
	if typ.Kind() == reflect.Interface {
		return typ == reflect.TypeFor[error]()
	}
	switch reflect.Zero(reflect.PointerTo(typ)).Interface().(type) {
	case msgpack.CustomEncoder, msgpack.Marshaler, encoding.BinaryMarshaler, encoding.TextMarshaler:
		return true
	}
	return false
}

// msgpackTag returns the name in a field's tag, followed by its options.
func msgpackTag(member reflect.StructField) []string {
	return strings.Split(cmp.Or(member.Tag.Get("msgpack"), member.Tag.Get("json")), ",")
}

// encodedFields returns the fields of a struct that the library reads and writes.
func encodedFields(typ reflect.Type) (members []reflect.StructField) {
	if typ.Kind() != reflect.Struct {
		return nil
	}
	for member := range typ.Fields() {
		if (member.IsExported() || member.Anonymous) && msgpackTag(member)[0] != "-" {
			members = append(members, member)
		}
	}
	return members
}

// msgpackField is a key of an encoded struct.
type msgpackField struct {
	name string
	typ  reflect.Type
}

func (f msgpackField) sameName(other msgpackField) bool { return f.name == other.name }

// msgpackFields returns the keys that the library writes for a struct, and the further ones that it
// reads. Unlike encoding/json, it flattens an embedded struct even if that has a name in its tag,
// and does not if one of its names is taken.
func msgpackFields(typ reflect.Type) (written, alsoRead []msgpackField) {
	taken := func(inner msgpackField) bool {
		return slices.ContainsFunc(written, inner.sameName) || slices.ContainsFunc(alsoRead, inner.sameName)
	}
	for _, member := range encodedFields(typ) {
		tag := msgpackTag(member)
		own, options := msgpackField{cmp.Or(tag[0], member.Name), member.Type}, tag[1:]
		embedded := member.Type
		if embedded.Kind() == reflect.Pointer {
			embedded = embedded.Elem()
		}
		if member.Anonymous && embedded.Kind() == reflect.Struct && !slices.Contains(options, "noinline") {
			inner, _ := msgpackFields(embedded)
			fits := !encodesItself(embedded) && !decodesItself(embedded, true) && !slices.ContainsFunc(inner, taken)
			if fits || slices.Contains(options, "inline") {
				written = append(written, slices.DeleteFunc(inner, taken)...)
				alsoRead = append(alsoRead, own)
				continue
			}
		}
		written = append(written, own)
		for _, option := range options {
			if alias, isAlias := strings.CutPrefix(option, "alias:"); isAlias {
				alsoRead = append(alsoRead, msgpackField{alias, member.Type})
			}
		}
	}
	return written, alsoRead
}
