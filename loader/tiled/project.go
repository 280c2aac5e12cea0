package tiled

import (
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/document"
	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

const projectExtension = ".tiled-project"

// class is one of a project's custom classes.
type class struct {
	// uses are what may have the class: "property", "object", "tile", "layer" and so on.
	uses []string
	// members are the declarations, by their names.
	members  map[string]member
	defaults world.Properties
}

// member is the declared type of a member of a class.
type member struct {
	kind, class string
}

// classes are the custom classes that apply to a file, by their names. One name may stand for
// several, which differ in their uses.
type classes map[string][]*class

// find returns the class of that name for a use, or nil.
func (c classes) find(name, use string) *class {
	for _, candidate := range c[name] {
		if slices.Contains(candidate.uses, use) {
			return candidate
		}
	}
	return nil
}

// folderClasses is the classes of the projects in a folder, or else in the nearest one above it that
// has any. No map names its project, so it has to be looked for. It is an asset so that a folder is
// listed once for all its maps. Its location is that of a project named "*" in the folder.
type folderClasses struct{ classes }

func decodeFolderClasses(file *loader.File) (*folderClasses, error) {
	folder := path.Dir(file.Path())
	locations := (*asset.File)(file).Matches(folder, projectExtension)
	for len(locations) == 0 && folder != "." {
		folder = path.Dir(folder)
		locations = (*asset.File)(file).Matches(folder, projectExtension)
	}
	var projects []loader.Dependency[project]
	for _, location := range locations {
		projects = append(projects, loader.Need[project](file, location))
	}
	found := &folderClasses{classes{}}
	file.Then(func() error {
		for _, loaded := range projects {
			for name, named := range loaded.Value().classes {
				found.classes[name] = append(found.classes[name], named...)
			}
		}
		return nil
	})
	return found, nil
}

// wantClasses asks for the classes that apply to the file, and returns what stores them in the
// reader once they have arrived.
func (r *reader) wantClasses() (arrive func()) {
	dependency := loader.Want[folderClasses](r.file, path.Join(path.Dir(r.Location), "*"+projectExtension))
	return func() {
		if err := dependency.Err(); err != nil {
			r.Fail(0, withoutFolder(err))
			return
		}
		r.classes = dependency.Value().classes
	}
}

// withoutFolder drops the folder from the chain of a project's error, where it would say nothing.
func withoutFolder(err error) error {
	if outer, ok := errors.AsType[*asset.Error](err); ok {
		if _, nested := errors.AsType[*asset.Error](outer.Err); nested {
			return outer.Err
		}
	}
	return err
}

// project is what a server needs of a Tiled project.
type project struct{ classes classes }

func decodeProject(file *loader.File) (*project, error) {
	source, root, err := importer.OpenJSON(file)
	if err != nil {
		return nil, err
	}
	r := &reader{Document: source, file: file, classes: classes{}, unresolved: map[*class]*element{}}
	var declared []*class
	for custom := range root.Get("propertyTypes").Objects() {
		if custom.Get("type").Text() == "class" {
			members := new(translator).properties(custom.Get("members"), document.Value{})
			declared = append(declared, r.declare(custom.Get("name").Text(), usesOf(custom), members))
		}
	}
	for _, each := range declared {
		r.defaultsOf(each)
	}
	if reference := root.Get("objectTypesFile").Text(); reference != "" {
		if err := readObjectTypes(file, file.Resolve(reference), r.classes); err != nil {
			r.Fail(root.Get("objectTypesFile").Offset, err)
		}
	}
	// Tiled also keeps its commands and options here, which must not reload every map.
	if root.Get("objectTypesFile").Text() == "" {
		(*asset.File)(file).Identify(root.Get("propertyTypes").Raw)
	}
	return &project{r.classes}, r.Err()
}

func usesOf(custom document.Fields) (uses []string) {
	if !custom.Has("useAs") {
		return []string{"property"} // That was the only use before Tiled 1.9.
	}
	for _, use := range custom.Get("useAs").List() {
		uses = append(uses, use.Text())
	}
	return uses
}

// declare adds a class whose defaults are still to be read, since they may be values of classes
// that come later.
func (r *reader) declare(name string, uses []string, members *element) *class {
	declared := &class{uses: uses, members: map[string]member{}}
	for node := range members.each("property") {
		declared.members[r.text(node, "name")] = member{r.kindOf(node, member{}), r.text(node, "propertytype")}
	}
	r.classes[name] = append(r.classes[name], declared)
	r.unresolved[declared] = members
	return declared
}

// defaultsOf returns the values that a class gives its members. A nil class has none. Neither has a
// class within itself, which Tiled refuses too.
func (r *reader) defaultsOf(wanted *class) world.Properties {
	if wanted == nil {
		return nil
	}
	members := r.unresolved[wanted]
	if members == nil {
		return wanted.defaults
	}
	delete(r.unresolved, wanted)
	if r.resolving == document.MaxNesting {
		r.TooLarge(members.offset, "classes nest more than %d deep", document.MaxNesting)
		return nil
	}
	r.resolving++
	wanted.defaults = r.members(members, nil, "")
	r.resolving--
	return wanted.defaults
}

// readObjectTypes adds the classes of the file in which projects before Tiled 1.9 kept those of
// objects and tiles. Tiled opens a project without it.
func readObjectTypes(file *loader.File, location string, into classes) error {
	source, err := importer.OpenOther(file, location)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, asset.ErrLocation) {
		return nil
	}
	if err != nil {
		return err
	}
	r := &reader{Document: source, file: file, classes: into, unresolved: map[*class]*element{}}
	add := func(name string, members *element) {
		r.defaultsOf(r.declare(name, []string{"object", "tile"}, members))
	}
	if isXML(source) {
		for node := range parseXML(source).root.each("objecttype") {
			for property := range node.each("property") {
				property.set("value", property.bytes("default"))
			}
			add(r.text(node, "name"), node)
		}
	} else if list, err := source.AnyJSON(); err == nil {
		for fields := range list.Objects() {
			add(fields.Get("name").Text(), new(translator).properties(fields.Get("properties"), document.Value{}))
		}
	}
	return source.Err()
}
