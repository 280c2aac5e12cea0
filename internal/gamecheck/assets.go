package gamecheck

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/content"
	"github.com/greenroom/greenroom/internal/load/table"
)

// checkAssets decodes all that the registrations cover, and all that the game has named.
func (c *checker) checkAssets(ctx context.Context) {
	all := slices.Clone(c.Assets)
	for _, kind := range c.kinds {
		if kind.Asset != nil {
			all = append(all, Assets{kind.Pattern, kind.Asset})
		}
	}
	for _, assets := range all {
		if !strings.ContainsAny(assets.Pattern, "*?[{") {
			c.require(ctx, asset.ID{Location: assets.Pattern, Type: assets.Type})
			continue
		}
		matched := false
		for _, file := range c.files {
			matched = c.checkFile(ctx, assets, file) || matched
		}
		if !matched {
			c.note(content.Warningf(assets.Pattern, "the pattern matches no file and no row"))
		}
	}
}

// checkFile decodes a file, or its sheets and rows, as far as they match. It reports whether any does.
func (c *checker) checkFile(ctx context.Context, assets Assets, file string) (matched bool) {
	try := func(location string) bool {
		if !doublestar.MatchUnvalidated(assets.Pattern, location) {
			return false
		}
		// A wide pattern also matches files that are no prefabs, such as pictures.
		err := c.decode(ctx, asset.ID{Location: location, Type: assets.Type})
		matched = matched || !errors.Is(err, asset.ErrNoDecoder)
		return true
	}
	try(file)
	mayMatchRows := strings.Contains(assets.Pattern, asset.PartSeparator) || strings.Contains(assets.Pattern, "**")
	if !mayMatchRows || !c.decoders.IsTable(asset.FormatOf(c.source(), file)) {
		return matched
	}
	// A table that does not parse is among the content tool's findings.
	_ = c.load(ctx, asset.ID{Location: file, Type: reflect.TypeFor[table.Book]()}, func(value any) {
		for number, sheet := range value.(*table.Book).Sheets {
			if !sheet.IsAside() {
				tryParts(sheet, number == 0, assets.Type.Kind() == reflect.Slice, func(part string) bool { return try(file + asset.PartSeparator + part) })
			}
		}
	})
	return matched
}

// tryParts offers a sheet, or else each of its rows under the names that it has, until try takes one.
func tryParts(sheet *table.Sheet, isFirst, asList bool, try func(part string) bool) {
	if asList {
		if sheet.Name != "" {
			try(sheet.Name)
		}
		return
	}
	for index := range sheet.Len() {
		key := sheet.Key(index)
		if key == "" || try(sheet.Part(key)) || sheet.Name == "" || try(sheet.Name+asset.PartSeparator+key) {
			continue
		}
		if isFirst {
			try(key)
		}
	}
}

// decode loads an asset once, and notes what is wrong inside its files. That it is missing, or that
// nothing decodes it, is left to whoever named it.
func (c *checker) decode(ctx context.Context, id asset.ID) error {
	err, known := c.outcomes[id]
	if known {
		return err
	}
	err = c.load(ctx, id, nil)
	c.outcomes[id] = err
	if absence(id.Location, err) == nil {
		c.note(content.Explain(id.Location, err)...)
	}
	return err
}

// require is decode for an asset that the game's code names.
func (c *checker) require(ctx context.Context, id asset.ID) {
	if cause := absence(id.Location, c.decode(ctx, id)); cause != nil {
		c.note(content.Finding{Location: id.Location, Err: cause})
	}
}
