package rules

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/load/codec"
)

// MaxBytes is the largest rules file.
const MaxBytes = 16 << 20

// parseTree returns a document as nodes, which remember their lines.
func parseTree(format string, data []byte) (*yaml.Node, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%w: a rules file may have %d bytes", asset.ErrTooLarge, MaxBytes)
	}
	// The codec reports bad syntax and repeated keys, and bounds nesting and aliases.
	if err := codec.Unmarshal(format, data, new(any)); err != nil {
		return nil, err
	}
	text, err := codec.Text(data)
	if err != nil {
		return nil, err
	}
	if strings.EqualFold(format, ".json") {
		tree := jsonTree{decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}
		return tree.node()
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	return document.Content[0], nil
}

// jsonTree exists because the YAML parser refuses some valid JSON, such as surrogate pairs.
type jsonTree struct {
	decoder *json.Decoder
	text    []byte
	counted int64
	line    int
}

func (t *jsonTree) node() (*yaml.Node, error) {
	token, err := t.decoder.Token()
	if err != nil {
		return nil, err
	}
	t.line += bytes.Count(t.text[t.counted:t.decoder.InputOffset()], []byte{'\n'})
	t.counted = t.decoder.InputOffset()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: t.line, Value: fmt.Sprint(token)}
	switch token := token.(type) {
	case nil:
		node.Value = "null"
	case string:
		node.Tag = "!!str"
	case json.Delim:
		node.Kind = yaml.SequenceNode
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for t.decoder.More() {
			child, err := t.node()
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = t.decoder.Token()
	}
	return node, err
}
