package gltf

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/rules"
	"github.com/greenroom/greenroom/loader"
)

// decodeClass reads, from the rules beside a scene, where its objects get their classes. It is an
// asset of its own so that an edit of the other rules leaves the scene's chunks as they are.
func decodeClass(file *loader.File) (*rules.Class, error) {
	var class rules.Class
	for _, location := range rules.Locations(file.Path()) {
		data, err := file.ReadFile(location)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			class, err = rules.ParseClass(location, data)
		}
		if err != nil {
			return nil, err
		}
		break
	}
	(*asset.File)(file).Identify(fmt.Append(nil, class))
	return &class, nil
}
