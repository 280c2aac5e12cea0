package tiled

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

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
	// attributes is where a plain tag's are gathered.
	attributes []attribute
}

// parseXML returns the root element. If there is none, the document has a fault.
func parseXML(source *document.Document) *element {
	top := new(element)
	p := &xmlParser{Document: source, open: []*element{top}}
	for p.at < len(p.Text) {
		if !p.plainText() && !p.plainTag() && !p.anyToken() || p.Stopped() {
			return nil
		}
	}
	switch {
	case p.current() != top:
		p.Malformed(p.at-1, "invalid XML: the file ends inside <%s>", p.current().name)
	case len(top.children) != 1:
		p.Malformed(p.at-1, "invalid XML: the file must have exactly one root element")
	default:
		return top.children[0]
	}
	return nil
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
		if length = bytes.IndexByte(rest, '<'); length <= 0 || bytes.IndexByte(rest[:length], '&') >= 0 {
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
	length := 1
	for length < len(rest) && isPlain(rest[length]) {
		length++
	}
	if length == len(rest) || rest[length] != '>' {
		return false
	}
	if rest[1] == '/' {
		if name := p.current().name; name == "" || name != string(rest[2:length]) {
			return false
		}
		p.open = p.open[:len(p.open)-1]
	} else {
		tag, empty := strings.CutSuffix(string(rest[1:length]), "/")
		name, ok := p.splitTag(tag)
		if !ok {
			return false
		}
		p.start(name, slices.Clone(p.attributes), empty)
	}
	p.at += length + 1
	return true
}

// splitTag reads a name and its attributes, each as ` name="value"`.
func (p *xmlParser) splitTag(tag string) (name string, ok bool) {
	p.attributes = p.attributes[:0]
	name, tag = cutName(tag)
	for strings.HasPrefix(tag, " ") {
		key, rest := cutName(tag[1:])
		if key == "" || !strings.HasPrefix(rest, `="`) {
			return "", false
		}
		var value string
		if value, tag, ok = strings.Cut(rest[2:], `"`); !ok {
			return "", false
		}
		p.attributes = append(p.attributes, attribute{key, value, p.at})
	}
	return name, name != "" && tag == ""
}

func cutName(text string) (name, rest string) {
	length := 0
	for length < len(text) && text[length] >= 'a' && text[length] <= 'z' {
		length++
	}
	return text[:length], text[length:]
}

func isSpace(character byte) bool {
	return character == ' ' || character == '\n' || character == '\r' || character == '\t'
}

func isPlain(character byte) bool {
	return character >= ' ' && character <= '~' && character != '<' && character != '>' && character != '&'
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
		var attributes []attribute
		for _, given := range token.Attr {
			attributes = append(attributes, attribute{given.Name.Local, given.Value, p.at})
		}
		p.start(token.Name.Local, attributes, p.Text[end-2] == '/')
	case xml.EndElement:
		if token.Name.Local != parent.name {
			p.Malformed(p.at, "invalid XML: </%s> does not close <%s>", token.Name.Local, parent.name)
			return false
		}
		p.open = p.open[:len(p.open)-1]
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

func (p *xmlParser) start(name string, attributes []attribute, empty bool) {
	node, parent := &element{name: name, offset: p.at, attributes: attributes}, p.current()
	if name == "tile" && holdsCells(parent.name) {
		// The oldest encoding has an element for each cell. As text they take far less memory.
		parent.body = append(append(parent.body, cmp.Or(node.text("gid"), "0")...), ',')
	} else if p.Spend(document.Values, 1, p.at) {
		parent.children = append(parent.children, node)
	}
	if len(p.open) > document.MaxNesting {
		p.TooLarge(p.at, "elements nest more than %d deep", document.MaxNesting)
	}
	if !empty {
		p.open = append(p.open, node)
	}
}
