package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/content"
	"github.com/greenroom/greenroom/loader/pack"
	"github.com/greenroom/greenroom/loader/xlsx"
)

// rootFlag is the flag that every command has which reads the editors' files.
type rootFlag struct {
	Root string `placeholder:"DIR" help:"The asset root, from which locations and object ids count. The default is the folder itself, or for a file the nearest folder that holds all that it refers to."`
}

// excludeFlag is the flag of the commands that go through a folder.
type excludeFlag struct {
	Exclude []string `placeholder:"GLOB" sep:"none" help:"Pass over the matching files of a folder, such as 'ui/**' or '*.skin.json'. A .greenroomignore in the asset root lists more, as a .gitignore does."`
}

// workbooks returns the decoders with which the tool reads .xlsx files.
func workbooks() (decoders []asset.Decoder) {
	for _, decoder := range xlsx.Decoders() {
		decoders = append(decoders, asset.Decoder(decoder))
	}
	return decoders
}

// input is what a path on the command line names: a pack, or a place in an asset folder.
type input struct {
	path     string
	source   fs.FS
	location string
	// pack is nil for a folder, and folder is zero for a pack.
	pack   *pack.Pack
	folder content.Folder
}

func (f rootFlag) open(ctx context.Context, path string) (*input, error) {
	if looksLikePack(path) {
		opened, err := pack.Open(path)
		return &input{path: path, source: opened, location: ".", pack: opened}, err
	}
	folder, location, err := content.Locate(ctx, path, f.Root)
	return &input{path: path, source: folder, location: location, folder: folder}, err
}

// looksLikePack goes by the extension, so that a pack with a damaged start is called corrupt, and
// by the start of a zip, for a pack with another name.
func looksLikePack(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 4))
	return strings.EqualFold(filepath.Ext(path), ".pack") || bytes.Equal(start, []byte("PK\x03\x04"))
}

func (in *input) close() {
	if in.pack != nil {
		_ = in.pack.Close()
	}
}

// report prints findings as compilers do, with paths that an editor can open from where the tool runs.
func (in *input) report(printf func(string, ...any), findings []content.Finding) {
	working, _ := os.Getwd()
	working, _ = filepath.EvalSymlinks(working)
	for _, finding := range findings {
		place := in.path + ": " + finding.Location
		if in.pack == nil {
			place = in.folder.Path(finding.Location)
			if relative, err := filepath.Rel(working, place); err == nil && filepath.IsLocal(relative) {
				place = relative
			}
		}
		if finding.Line > 0 {
			place += fmt.Sprintf(":%d", finding.Line)
		}
		severity := "error"
		if finding.Warning {
			severity = "warning"
		}
		printf("%s: %s: %v", place, severity, finding.Err)
	}
}

// counted returns a number with its noun.
func counted(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", number, noun)
}
