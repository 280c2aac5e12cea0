package packfile

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/world"
)

// maxValueDepth bounds the nesting of lists and classes in a property, and so the stack.
const maxValueDepth = 1000

// The tags of property values. Packs store these numbers.
const (
	tagString = iota
	tagBool
	tagInt
	tagFloat
	tagColor
	tagFile
	tagVec
	tagObject
	tagList
	tagClass
	tagCount
)

func (e *encoder) properties(properties world.Properties) {
	encodeList(e, properties, func(e *encoder, property world.Property) {
		e.array(2)
		e.name(property.Name)
		e.value(property.Value)
	})
}

func (d *decoder) properties() world.Properties {
	return decodeList(d, func(d *decoder) world.Property {
		d.record(2)
		return world.Property{Name: d.name(), Value: d.value()}
	})
}

func (e *encoder) tag(tag int) {
	e.array(2)
	e.int(tag)
}

func (e *encoder) value(value world.Value) {
	e.depth++
	defer func() { e.depth-- }()
	if e.depth > maxValueDepth {
		e.fail(fmt.Errorf("%w: a property is nested more than %d deep", asset.ErrTooLarge, maxValueDepth))
		return
	}
	switch value := value.(type) {
	case nil:
		e.null()
	case world.StringValue:
		e.tag(tagString)
		e.name(string(value))
	case world.BoolValue:
		e.tag(tagBool)
		e.bool(bool(value))
	case world.IntValue:
		e.tag(tagInt)
		e.int64(int64(value))
	case world.FloatValue:
		e.tag(tagFloat)
		e.float(float64(value))
	case world.ColorValue:
		e.tag(tagColor)
		e.int(int(value.R)<<24 | int(value.G)<<16 | int(value.B)<<8 | int(value.A))
	case world.FileValue:
		e.tag(tagFile)
		e.name(string(value))
	case world.Vec:
		e.tag(tagVec)
		e.vec(value)
	case world.ObjectID:
		e.tag(tagObject)
		e.objectID(value)
	case world.ListValue:
		e.tag(tagList)
		encodeList(e, value, (*encoder).value)
	case world.ClassValue:
		e.tag(tagClass)
		e.array(2)
		e.name(value.Class)
		e.properties(value.Members)
	default:
		e.fail(fmt.Errorf("a pack cannot hold a property of type %T", value))
	}
}

func (d *decoder) value() world.Value {
	if d.null() {
		return nil
	}
	d.depth++
	defer func() { d.depth-- }()
	if d.depth > maxValueDepth {
		d.failf("a property is nested more than %d deep", maxValueDepth)
		return nil
	}
	d.record(2)
	switch d.below(tagCount, "value tag") {
	case tagString:
		return world.StringValue(d.name())
	case tagBool:
		return world.BoolValue(d.bool())
	case tagInt:
		return world.IntValue(d.int64())
	case tagFloat:
		return world.FloatValue(d.float())
	case tagColor:
		color := d.below(1<<32, "colour")
		return world.ColorValue{R: uint8(color >> 24), G: uint8(color >> 16), B: uint8(color >> 8), A: uint8(color)}
	case tagFile:
		return world.FileValue(d.name())
	case tagVec:
		return d.vec()
	case tagObject:
		return d.objectID()
	case tagList:
		return world.ListValue(decodeList(d, (*decoder).value))
	default:
		d.record(2)
		return world.ClassValue{Class: d.name(), Members: d.properties()}
	}
}
