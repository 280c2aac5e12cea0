package tiled

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/greenroom/greenroom/internal/level/document"
)

// xmlParser builds the elements of a document. It steps over cells, which are nearly all of a map,
// and takes plain tags itself. Every other token, and so every error, is left to encoding/xml.
type xmlParser struct {
	*document.Document
	at int
	// open is the elements that have not ended, below one that stands for the document.
	open []*element
	// attributes is where a tag's are gathered.
	attributes []attribute
	tree
	// spare makes the elements of a map's objects.
	spare *scratch
	// objectDepth is the place in open of the map's object that is being read, or 0.
	objectDepth int
	// again is set while objects are read for the second time, and so have been counted.
	again bool
}

// parseXML returns a tree whose root is nil if the document has a fault.
func parseXML(source *document.Document) tree {
	top := new(element)
	p := &xmlParser{Document: source, open: []*element{top}, spare: new(scratch)}
	if !p.fits() {
		return tree{}
	}
	for p.at < len(p.Text) {
		if !p.step() {
			return tree{}
		}
	}
	switch {
	case p.current() != top:
		p.Malformed(p.at-1, "invalid XML: the file ends inside <%s>", p.current().name)
	case len(top.children) != 1:
		p.Malformed(p.at-1, "invalid XML: the file must have exactly one root element")
	default:
		p.root = top.children[0]
	}
	return p.tree
}

// smallFileBytes is a size below which no file can reach a limit on its elements.
const smallFileBytes = 8 << 20

// fits counts the tags of a large file, so that one with too many is refused before any is parsed.
func (p *xmlParser) fits() bool {
	if len(p.Text) < smallFileBytes {
		return true
	}
	count := func(text string) int { return bytes.Count(p.Text, []byte(text)) }
	objects := count("<object ") + count("<object>") + count("<object/")
	cells := count("<tile gid") + count("<tile/")
	return p.Expect(document.Objects, objects, 0) && p.Expect(document.Values, count("<")-count("</")-cells, 0)
}

// step takes one token, and reports whether the parsing may go on.
func (p *xmlParser) step() bool {
	return (p.plainText() || p.plainTag() || p.anyToken()) && !p.Stopped()
}

// postpone returns the [element.objects] of a layer whose first object is at an offset.
func postpone(source *document.Document, offset int) func(*scratch, func(*element) bool) {
	return func(spare *scratch, yield func(*element) bool) {
		layer := &element{name: "objectgroup"}
		p := xmlParser{Document: source, at: offset, open: []*element{{}, layer}, spare: spare, again: true}
		for len(p.open) > 1 && p.step() {
			if p.current() != layer || len(layer.children) == 0 {
				continue
			}
			if child := layer.children[0]; child.name == "object" && !yield(child) {
				return
			}
			layer.children = layer.children[:0]
			spare.reset()
		}
	}
}

func (p *xmlParser) current() *element { return p.open[len(p.open)-1] }

func holdsCells(name string) bool { return name == "data" || name == "chunk" }

// keepsText reports whether text at this point means something.
func (e *element) keepsText() bool {
	return len(e.children) == 0 && (holdsCells(e.name) || e.name == "property" || e.name == "item" || e.name == "text")
}

// plainText takes cells that have no entity to be decoded, or white space that means nothing.
func (p *xmlParser) plainText() bool {
	rest, parent := p.Text[p.at:], p.current()
	length := 0
	switch {
	case !parent.keepsText():
		for length < len(rest) && isSpace(rest[length]) {
			length++
		}
	case holdsCells(parent.name):
		length = bytes.IndexByte(rest, '<')
		if length <= 0 || bytes.IndexByte(rest[:length], '&') >= 0 {
			return false
		}
		if parent.body == nil {
			parent.body, parent.bodyOffset = rest[:length:length], p.at
		} else {
			parent.body = append(parent.body, rest[:length]...)
		}
	}
	p.at += length
	return length > 0
}

// plainTag takes a tag that is written as Tiled writes nearly all of them.
func (p *xmlParser) plainTag() bool {
	rest := p.Text[p.at:]
	if rest[0] != '<' {
		return false
	}
	length, ascii := 1, true
	for length < len(rest) && isPlain(rest[length]) {
		ascii = ascii && rest[length] < utf8.RuneSelf
		length++
	}
	if length == len(rest) || rest[length] != '>' || !ascii && !isLegal(rest[:length]) {
		return false
	}
	if rest[1] == '/' {
		if name := p.current().name; name == "" || name != string(rest[2:length]) {
			return false
		}
		p.end()
	} else {
		tag, empty := bytes.CutSuffix(rest[1:length], []byte("/"))
		name, ok := p.splitTag(bytes.TrimRight(tag, " "))
		if !ok {
			return false
		}
		p.start(name, empty)
	}
	p.at += length + 1
	return true
}

// splitTag reads a name and its attributes, each as ` name="value"`.
func (p *xmlParser) splitTag(tag []byte) (name string, ok bool) {
	p.attributes = p.attributes[:0]
	name, tag = p.cutName(tag)
	for len(tag) > 0 && tag[0] == ' ' {
		key, rest := p.cutName(tag[1:])
		if key == "" || !bytes.HasPrefix(rest, []byte(`="`)) {
			return "", false
		}
		value, after, closed := bytes.Cut(rest[2:], []byte(`"`))
		if !closed {
			return "", false
		}
		p.attributes = append(p.attributes, attribute{key, value, p.at})
		tag = after
	}
	return name, name != "" && len(tag) == 0
}

func (p *xmlParser) cutName(text []byte) (name string, rest []byte) {
	length := 0
	for length < len(text) && text[length] >= 'a' && text[length] <= 'z' {
		length++
	}
	return p.Intern(text[:length]), text[length:]
}

// isLegal reports whether text is UTF-8, without the two characters beyond ASCII that XML forbids.
func isLegal(text []byte) bool {
	return utf8.Valid(text) && !bytes.ContainsAny(text, "\ufffe\uffff")
}

func isSpace(character byte) bool {
	return character == ' ' || character == '\n' || character == '\r' || character == '\t'
}

func isPlain(character byte) bool {
	return character >= ' ' && character != '<' && character != '>' && character != '&'
}

// anyToken has encoding/xml read one token, and reports whether that went well.
func (p *xmlParser) anyToken() bool {
	decoder := xml.NewDecoder(bytes.NewReader(p.Text[p.at:]))
	decoder.CharsetReader = func(label string, rest io.Reader) (io.Reader, error) {
		return rest, p.transcode(label, p.at+int(decoder.InputOffset()))
	}
	token, err := decoder.RawToken()
	end := p.at + int(decoder.InputOffset())
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		err = errors.New(syntax.Msg) // Its line is counted from the token.
	}
	if err != nil {
		p.Malformed(end-1, "invalid XML: %v", err)
		return false
	}
	switch parent := p.current(); token := token.(type) {
	case xml.StartElement:
		p.attributes = p.attributes[:0]
		for _, given := range token.Attr {
			p.attributes = append(p.attributes, attribute{given.Name.Local, []byte(given.Value), p.at})
		}
		p.start(token.Name.Local, p.Text[end-2] == '/')
	case xml.EndElement:
		if token.Name.Local != parent.name {
			p.Malformed(p.at, "invalid XML: </%s> does not close <%s>", token.Name.Local, parent.name)
			return false
		}
		p.end()
	case xml.CharData:
		if parent.keepsText() {
			parent.body = append(parent.body, token...)
		}
	}
	p.at = end
	return true
}

// transcode converts the text after an offset from the encoding that the document declares.
func (p *xmlParser) transcode(label string, from int) error {
	// UTF-16 has a byte-order mark, so it is UTF-8 by now. Only the first token can declare one.
	if strings.HasPrefix(strings.ToLower(label), "utf-16") || p.at > 0 {
		return nil
	}
	converter, err := charset.NewReaderLabel(label, bytes.NewReader(p.Text[from:]))
	if err != nil {
		return err
	}
	rest, err := io.ReadAll(converter)
	p.Text = slices.Concat(p.Text[:from], rest)
	return err
}

// start opens an element that has the gathered attributes.
func (p *xmlParser) start(name string, empty bool) {
	parent := p.current()
	isCell := name == "tile" && holdsCells(parent.name)
	isMapObject := name == "object" && !p.again && p.objectDepth == 0 && p.inObjectLayer()
	if isMapObject {
		p.spare.reset()
		p.objectDepth = len(p.open)
	}
	var from *scratch
	if p.again || p.objectDepth > 0 {
		from = p.spare
	}
	if isCell {
		addCell(parent, &element{attributes: p.attributes})
		if empty {
			return
		}
	}
	node := from.element(name, p.at)
	node.attributes = append(node.attributes, p.attributes...)
	switch {
	case isCell:
	case !p.again && !p.Spend(document.Values, 1, p.at):
	case isMapObject:
		p.addMapObject(parent, node)
	default:
		parent.add(node)
	}
	if len(p.open) > document.MaxNesting {
		p.TooLarge(p.at, "elements nest more than %d deep", document.MaxNesting)
	}
	p.open = append(p.open, node)
	if empty {
		p.end()
	}
}

func (p *xmlParser) end() {
	p.open = p.open[:len(p.open)-1]
	if len(p.open) == p.objectDepth {
		p.objectDepth = 0
	}
}

// inObjectLayer tells an object layer of a map from the collision shapes of a tile.
func (p *xmlParser) inObjectLayer() bool {
	if p.current().name != "objectgroup" {
		return false
	}
	holder := p.open[len(p.open)-2].name
	return holder == "map" || holder == "group"
}

// addMapObject keeps only what is needed before the object is read again.
func (p *xmlParser) addMapObject(layer, object *element) {
	p.objectCount++
	p.Expect(document.Objects, p.objectCount, p.at)
	p.useTemplate(p.Intern(object.bytes("template")), p.at)
	if layer.objects == nil {
		layer.objects = postpone(p.Document, p.at)
	}
}

// addCell takes a cell of the oldest encoding, which has an element for each. As text they take
// far less memory.
func addCell(data, cell *element) {
	gid := cell.bytes("gid")
	if len(gid) == 0 {
		gid = []byte("0")
	}
	data.body = append(append(data.body, gid...), ',')
}
