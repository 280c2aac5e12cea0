// Package formats lists the built-in decoders, for the pipeline and the content tool.
package formats

import (
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/packfile"
	"github.com/greenroom/greenroom/loader/gltf"
	"github.com/greenroom/greenroom/loader/ldtk"
	"github.com/greenroom/greenroom/loader/manifest"
	"github.com/greenroom/greenroom/loader/tiled"
)

// Decoders returns every built-in decoder.
func Decoders() []asset.Decoder {
	var decoders []asset.Decoder
	for _, decoder := range slices.Concat(tiled.Decoders(), ldtk.Decoders(), gltf.Decoders(), manifest.Decoders(), packfile.Decoders()) {
		decoders = append(decoders, asset.Decoder(decoder))
	}
	return append(decoders, jsonDecoders(asset.NewDecoders(decoders...))...)
}
