package formats

import (
	"bytes"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/document"
	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/world"
)

// xmlMap matches the start of XML whose root is a Tiled map.
var xmlMap = regexp.MustCompile(`^(?s:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)*<map\s[^>]*\borientation\s*=`)

// xmlHeadBytes is how much of an XML file is searched for its root.
const xmlHeadBytes = 8 << 10

// IsLevel reports whether a file is one that a world.Level is made from, and not a tileset, a
// template, a rules file or a prefab. It looks at data only if the extension leaves that open.
func IsLevel(location string, data []byte) bool {
	name := strings.ToLower(location)
	format := path.Ext(name)
	switch format {
	case ".tmx", ".tmj", ".world", ".ldtk", ".gltf", ".glb":
		return true
	case ".xml", ".json", ".yaml", ".yml":
	default:
		return false
	}
	source, err := document.New(location, data)
	if err != nil || strings.HasSuffix(name, ".rules"+format) {
		return false
	}
	switch format {
	case ".xml":
		return xmlMap.Match(source.Text[:min(len(source.Text), xmlHeadBytes)])
	case ".json":
		root, err := source.JSON()
		return err == nil && jsonFormat(root) != ""
	}
	if !bytes.Contains(source.Text, []byte("chunks")) {
		return false
	}
	var listed struct{ Chunks []map[string]yaml.Node }
	return importer.ListsTooManyFiles(source.Text) || yaml.Unmarshal(source.Text, &listed) == nil &&
		slices.ContainsFunc(listed.Chunks, func(entry map[string]yaml.Node) bool { return entry["file"].Kind != 0 })
}

// jsonFormat returns the extension that is kept for this kind of level, or "" if it is none.
func jsonFormat(root document.Fields) string {
	switch {
	case root.Has("layers") && root.Has("tilewidth"):
		return ".tmj"
	case root.Has("jsonVersion") && root.Has("defs"):
		return ".ldtk"
	}
	for entry := range root.Get("chunks").Items() {
		if entry.Fields().Has("file") {
			return ".yaml"
		}
	}
	return ""
}

// jsonDecoders serve the extension .json, which Tiled, LDtk and manifests all use.
func jsonDecoders(table *asset.Decoders) []asset.Decoder {
	choosing := func(made reflect.Type, formatOf func(*asset.File) (string, error)) asset.Decoder {
		tiled, _ := table.Find(made, ".tmj")
		return tiled.Choosing(".json", func(file *asset.File) (*asset.Decoder, error) {
			format, err := formatOf(file)
			if err != nil {
				return nil, err
			}
			return table.Find(made, format)
		})
	}
	return []asset.Decoder{
		choosing(reflect.TypeFor[world.Level](), formatByContent),
		choosing(reflect.TypeFor[world.Chunk](), formatByPart),
		choosing(reflect.TypeFor[importer.Scene](), formatByPart),
	}
}

// formatByContent leaves what is no editor's to the manifest, whose errors name the unknown key.
func formatByContent(file *asset.File) (string, error) {
	filePath, _ := asset.Split(file.Location())
	data, err := file.ReadFile(filePath)
	if err != nil {
		return "", err
	}
	source, err := document.New(filePath, data)
	if err != nil {
		return "", err
	}
	root, err := source.JSON()
	if err != nil {
		return "", err
	}
	if format := jsonFormat(root); format != "" {
		return format, nil
	}
	return ".yaml", nil
}

// formatByPart needs no read: only an LDtk project has several scenes, and a manifest has none.
func formatByPart(file *asset.File) (string, error) {
	if scene, _ := importer.SplitPiece(file.Location()); strings.Contains(scene, asset.PartSeparator) {
		return ".ldtk", nil
	}
	return ".tmj", nil
}
