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

	"github.com/greenroom/greenroom/internal/document"
)

// xmlInput feeds a document to encoding/xml, which takes it byte by byte and so never reads
// ahead. That lets the parser step over the cells, which are nearly all of a map.
type xmlInput struct {
	bytes.Reader
	source *document.Document
}

func (in *xmlInput) offset() int { return len(in.source.Text) - in.Len() }

// takeCells returns the text up to the next markup, unless it has an entity to be decoded.
func (in *xmlInput) takeCells() []byte {
	rest := in.source.Text[in.offset():]
	end := bytes.IndexByte(rest, '<')
	if end < 0 || bytes.IndexByte(rest[:end], '&') >= 0 {
		return nil
	}
	_, _ = in.Seek(int64(end), io.SeekCurrent) // The offset is within the text.
	return rest[:end:end]
}

// transcode converts the rest of the document from the encoding that it declares.
func (in *xmlInput) transcode(label string, _ io.Reader) (io.Reader, error) {
	// UTF-16 has a byte-order mark, so it is UTF-8 by now.
	if strings.HasPrefix(strings.ToLower(label), "utf-16") {
		return in, nil
	}
	read := in.source.Text[:in.offset()]
	converter, err := charset.NewReaderLabel(label, &in.Reader)
	if err != nil {
		return nil, err
	}
	rest, err := io.ReadAll(converter)
	in.source.Text = slices.Concat(read, rest)
	in.Reset(in.source.Text[len(read):])
	return in, err
}

// parseXML returns the root element. If there is none, the document has a fault.
func parseXML(source *document.Document) *element {
	input := &xmlInput{source: source}
	input.Reset(source.Text)
	decoder := xml.NewDecoder(input)
	decoder.CharsetReader = input.transcode
	top := new(element)
	open := []*element{top}
	for !source.Stopped() {
		parent := open[len(open)-1]
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) && parent == top && len(top.children) == 1 {
			return top.children[0]
		}
		if err != nil {
			source.Malformed(input.offset()-1, "invalid XML: %s", describeXMLError(err, parent))
			break
		}
		switch token := token.(type) {
		case xml.StartElement:
			if len(open) > document.MaxNesting {
				source.TooLarge(input.offset(), "elements nest more than %d deep", document.MaxNesting)
			}
			open = append(open, startElement(input, parent, token))
		case xml.EndElement:
			if token.Name.Local != parent.name {
				source.Malformed(input.offset()-1, "invalid XML: </%s> does not close <%s>", token.Name.Local, parent.name)
				return nil
			}
			open = open[:len(open)-1]
		case xml.CharData:
			if len(parent.children) == 0 {
				parent.body = append(parent.body, token...)
			}
		}
	}
	return nil
}

func describeXMLError(err error, parent *element) string {
	// The decoder's own line misses the cells that it was not shown.
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		return syntax.Msg
	}
	if !errors.Is(err, io.EOF) {
		return err.Error()
	}
	if parent.name == "" {
		return "the file must have exactly one root element"
	}
	return "the file ends inside <" + parent.name + ">"
}

func holdsCells(name string) bool { return name == "data" || name == "chunk" }

func startElement(input *xmlInput, parent *element, start xml.StartElement) *element {
	end := input.offset()
	node := &element{name: start.Name.Local, offset: bytes.LastIndexByte(input.source.Text[:end], '<')}
	node.attributes = make([]attribute, len(start.Attr))
	for index, given := range start.Attr {
		node.attributes[index] = attribute{given.Name.Local, given.Value, node.offset}
	}
	if node.name == "tile" && holdsCells(parent.name) {
		// The oldest encoding has an element for each cell. As text they take far less memory.
		parent.body = append(append(parent.body, cmp.Or(node.text("gid"), "0")...), ',')
		return node
	}
	input.source.Spend(document.Values, 1, node.offset)
	parent.children = append(parent.children, node)
	if selfClosing := input.source.Text[end-2] == '/'; holdsCells(node.name) && !selfClosing {
		node.body, node.bodyOffset = input.takeCells(), end
	}
	return node
}
