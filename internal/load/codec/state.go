package codec

import (
	"cmp"
	"fmt"
	"reflect"
)

// MarshalState encodes a game's state as msgpack, by its json tags. Equal values give equal bytes.
// It refuses a value that has a cycle, and any that [UnmarshalState] could not decode into the same
// type. Only a cycle that the value's own marshalling method follows is beyond its sight.
//
// It is safe on any goroutine. The result is the caller's.
func MarshalState(value any) ([]byte, error) {
	data, err := marshalState(value)
	if err != nil {
		return nil, fmt.Errorf("cannot save %T: %w", value, err)
	}
	return data, nil
}

func marshalState(value any) ([]byte, error) {
	if value == nil {
		return marshalMsgpack(nil)
	}
	walk := valueWalk{budget: maxStateValues}
	if err := walk.visit(reflect.ValueOf(value), 0); err != nil {
		return nil, err
	}
	typ := reflect.TypeOf(value)
	if !msgpackTypeOf(typ).plain {
		return marshalAndVerify(reflect.ValueOf(value))
	}
	data, err := marshalMsgpack(value)
	if err != nil {
		return nil, err
	}
	// What is left to go wrong is the limit on memory, and options in msgpack tags.
	scan := msgpackScan{data: data, memory: allowanceFor(len(data)), timestamps: true, skipUnknown: true}
	return data, scan.run(shapeOf(typ, true))
}

// marshalAndVerify serves the types for which only a trial shows whether a value will load.
func marshalAndVerify(value reflect.Value) ([]byte, error) {
	// The copy has an address, so that marshalling methods with pointer receivers can be called.
	trial := reflect.New(value.Type())
	trial.Elem().Set(value)
	encoded := trial
	if value.Kind() == reflect.Pointer {
		encoded = value
	}
	data, err := marshalMsgpack(encoded.Interface())
	if err != nil {
		return nil, err
	}
	trial.Elem().SetZero()
	if err := decodeMsgpack(data, trial.Interface(), true); err != nil {
		return nil, fmt.Errorf("it could not be loaded again: %w", err)
	}
	return data, nil
}

// UnmarshalState decodes what [MarshalState] made into the zero value that into points to. At any
// depth, it passes over the fields that a struct no longer has, and leaves zero those it has gained.
// Damaged bytes, and a value that does not fit its field, are an [*Error].
func UnmarshalState(data []byte, into any) error {
	if err := checkTarget(into); err != nil {
		return err
	}
	return decodeMsgpack(data, into, true)
}

const (
	// maxStateValues ends the walk of a value whose shared parts would multiply when they are written.
	maxStateValues = 1 << 24
	// maxStateSteps allows for pointers and interfaces, which add no depth to the encoding.
	maxStateSteps = 8 * MaxDepth
)

var (
	errCycle         = fmt.Errorf("%w: it refers to itself, or is nested more than %d deep", ErrTooLarge, MaxDepth)
	errTooManyValues = fmt.Errorf("%w: it has more than %d values", ErrTooLarge, maxStateValues)
)

// valueWalk goes wherever the library would, to make sure that it will come to an end. A stack
// overflow can't be recovered from.
type valueWalk struct {
	budget int
}

func (w *valueWalk) visit(value reflect.Value, steps int) error {
	if !value.IsValid() {
		return nil
	}
	w.budget--
	known := msgpackTypeOf(value.Type())
	switch err := cmp.Or(known.fatal, known.ambiguous); {
	case err != nil:
		return err
	case w.budget < 0:
		return errTooManyValues
	case steps > maxStateSteps:
		return errCycle
	case known.opaque || known.plain && !known.recursive:
		return nil
	}
	return w.visitChildren(value, known, steps+1)
}

func (w *valueWalk) visitChildren(value reflect.Value, known *msgpackType, steps int) (err error) {
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		return w.visit(value.Elem(), steps)
	case reflect.Struct:
		for index := 0; index < len(known.fields) && err == nil; index++ {
			err = w.visit(value.Field(known.fields[index]), steps)
		}
	case reflect.Slice, reflect.Array:
		for index := 0; index < value.Len() && err == nil; index++ {
			err = w.visit(value.Index(index), steps)
		}
	case reflect.Map:
		for entries := value.MapRange(); err == nil && entries.Next(); {
			err = w.visit(entries.Key(), steps)
			if err == nil {
				err = w.visit(entries.Value(), steps)
			}
		}
	}
	return err
}
