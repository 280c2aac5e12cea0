package test

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing/fstest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/testworld"
	"github.com/greenroom/greenroom/loader"
)

const (
	// simBase is what every other asset depends on.
	simBase = "base.def"
	// simLateFile is not in the first version.
	simLateFile = "notes/late.def"
	simSide     = 3
	// simOtherLevel is where warps lead.
	simOtherLevel = "other.grid"
)

var simFiles = []string{simPrefab, "mobs/bat.def", "mobs/imp.def", "boss.def", "notes/a.def", "notes/b.def", simBase, simLateFile}

type simAsset struct {
	Location, Revision string
	base               *simAsset
	disposals          atomic.Int32
}

// simContent is every source and every decoded asset that there has been.
type simContent struct {
	decodes atomic.Uint64

	mutex   sync.Mutex
	sources []*simSource
	assets  []*simAsset
}

// simSource is a content version whose reads stall, fail and panic.
type simSource struct {
	sim      *simulation
	number   uint64
	files    atomic.Pointer[fstest.MapFS]
	reads    atomic.Uint64
	releases atomic.Int32
}

func (f *simSource) Open(name string) (fs.File, error) {
	file, missing := f.files.Load().Open(name)
	if err := f.sim.failOrPanic(f.sim.roll(3+f.number<<4, f.reads.Add(1))); err != nil {
		return nil, err
	}
	if f.releases.Load() > 0 {
		f.sim.fail("%s was read from source %d after its release", name, f.number)
	}
	return file, missing
}

func (f *simSource) VersionName() string { return strconv.FormatUint(f.number, 10) }
func (f *simSource) Release()            { f.releases.Add(1) }

// edit changes, breaks or removes one file, and returns its name.
func (f *simSource) edit(number int) string {
	files, name := maps.Clone(*f.files.Load()), simPick(simFiles, number)
	file := &fstest.MapFile{Data: fmt.Append(nil, "revision ", number)}
	if number%3 == 0 {
		cell := simCell(number/3%simSide, number/9%simSide, number%4)
		name, file = testworld.Path(cell.Name()), cell.File()
	}
	switch files[name] = file; number % 11 {
	case 0:
		file.Data = []byte("broken")
	case 1:
		delete(files, name)
	}
	f.files.Store(&files)
	return name
}

// simCell has a few rocks, two linked bats and a deferred imp.
func simCell(column, row, rocks int) testworld.Cell {
	cell := testworld.Cell{Column: column, Row: row, Rocks: rocks}
	if name := cell.Name(); (column+row)%2 == 0 {
		cell.Objects = []testworld.Object{
			{Editor: name + "/a", Class: "bat", References: []string{name + "/b"}}, {Editor: name + "/b", Class: "bat"},
			{Editor: name + "/c", Class: "imp", Deferred: true}, {Editor: name + "/d", Class: "marker"},
		}
	}
	return cell
}

// publish returns a new source: the first version with up to two edits.
func (s *simulation) publish(number int) *simSource {
	var cells []testworld.Cell
	for index := range simSide * simSide {
		cells = append(cells, simCell(index%simSide, index/simSide, 2))
	}
	files := testworld.Grid{Columns: simSide, Rows: simSide}.Files(cells...)
	files[simOtherLevel] = testworld.Grid{Columns: 2, Rows: 1}.Files()[testworld.Location]
	for _, name := range simFiles {
		files[name] = &fstest.MapFile{Data: []byte("revision 0")}
	}
	delete(files, simLateFile)
	source := &simSource{sim: s}
	source.files.Store(&files)
	for edit := range number % 3 {
		source.edit(number/3 + 7*edit)
	}
	s.content.mutex.Lock()
	defer s.content.mutex.Unlock()
	source.number, s.content.sources = uint64(len(s.content.sources)), append(s.content.sources, source)
	return source
}

func (s *simulation) sourceOf(version greenroom.Version) *simSource {
	number, _ := strconv.Atoi(version.Name)
	s.content.mutex.Lock()
	defer s.content.mutex.Unlock()
	return s.content.sources[number]
}

func (s *simulation) decoder() loader.Decoder {
	return loader.NewDecoder(loader.DecoderConfig[simAsset]{Formats: []string{".def"}, Decode: s.decode, Dispose: s.dispose})
}

func (s *simulation) decode(file *loader.File) (*simAsset, error) {
	call := s.content.decodes.Add(1)
	data, err := file.Bytes()
	if err == nil {
		err = s.failOrPanic(s.roll(4, call))
	}
	if err == nil && !strings.HasPrefix(string(data), "revision") {
		err = loader.ErrMalformed
	}
	if err != nil {
		return nil, err
	}
	asset := &simAsset{Location: file.Location(), Revision: string(data)}
	if asset.Location != simBase {
		base := loader.Need[simAsset](file, simBase)
		file.Then(func() error {
			asset.base = base.Value()
			return s.failOrPanic(s.roll(5, call))
		})
	}
	s.content.mutex.Lock()
	defer s.content.mutex.Unlock()
	s.content.assets = append(s.content.assets, asset)
	return asset, nil
}

func (s *simulation) dispose(asset *simAsset) {
	if asset.base != nil && asset.base.disposals.Load() > 0 {
		s.fail("%s outlived its dependency", asset.Location)
	}
	if asset.disposals.Add(1); s.misbehave(s.roll(6, s.content.decodes.Load())) {
		panic(errSimFault)
	}
}

// mustBeUsable is for an asset that the game has a right to, until the pipeline closes.
func (s *simulation) mustBeUsable(asset *simAsset, user string) {
	if asset != nil && asset.disposals.Load() > 0 && !s.closing.Load() {
		s.fail("%s was given %s after its disposal", user, asset.Location)
	}
}

// mustBeOf checks an asset against a version's files, in the seeds in which those never change.
func (s *simulation) mustBeOf(version greenroom.Version, asset *simAsset) {
	if !s.omitted["reload"] || version.Number == 0 || asset == nil || asset.Location == simPrototype {
		return
	}
	if file := (*s.sourceOf(version).files.Load())[asset.Location]; file == nil || string(file.Data) != asset.Revision {
		s.fail("a room on source %s was given %s of %s", version.Name, asset.Revision, asset.Location)
	}
	s.mustBeOf(version, asset.base)
}

func simEditorOperations() []simOperation[*simulation] {
	return []simOperation[*simulation]{
		{"pause", 10, func(_ *simulation, a, b int) { simPause(a); simPause(b) }},
		{"swap", 5, (*simulation).swap},
		{"reload", 5, (*simulation).reload},
	}
}

// patience is a deadline for some calls, and none for those that must end by themselves.
func (s *simulation) patience(number int) (context.Context, context.CancelFunc) {
	if number%4 == 0 {
		return s.deadline(number / 4)
	}
	return context.WithCancel(s.ctx)
}

func (s *simulation) swap(a, b int) {
	ctx, cancel := s.patience(b)
	defer cancel()
	source := s.publish(a)
	if !s.expect("Swap", "", s.pipe.Swap(ctx, source)) && s.pipe.Version().Name == source.VersionName() {
		s.fail("source %d was refused, and is current", source.number)
	}
}

func (s *simulation) reload(a, b int) {
	ctx, cancel := s.patience(b)
	defer cancel()
	changed := []string{s.sourceOf(s.pipe.Version()).edit(a)}
	s.expect("Reload", "", s.pipe.Reload(ctx, changed[:b/4%2]...))
}
