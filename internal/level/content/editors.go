package content

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/document"
)

// ldtkBackupFolder matches the name that LDtk gives a backup, which ends with its time.
var ldtkBackupFolder = regexp.MustCompile(`_\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d(_crash)?$`)

// isLDtkBackup reports whether a folder with these entries is one of LDtk's copies of a project.
func isLDtkBackup(folder string, entries []fs.DirEntry) bool {
	return ldtkBackupFolder.MatchString(folder) &&
		slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return strings.EqualFold(path.Ext(entry.Name()), ".ldtk") })
}

const tiledProjectExtension = ".tiled-project"

// UnreadProjects warns of Tiled projects whose classes do not reach maps that Tiled shows with them,
// since an importer looks for a project only beside and above a map, inside the asset root.
func (r *Reader) UnreadProjects(ctx context.Context, files []string) (findings []Finding) {
	var projects, orphans []string
	for _, location := range files {
		if strings.EqualFold(path.Ext(location), tiledProjectExtension) {
			projects = append(projects, location)
		}
	}
	for _, location := range r.tiledMaps {
		if !r.hasProject(ctx, location) {
			orphans = append(orphans, location)
		}
	}
	if len(orphans) == 0 {
		return nil
	}
	for _, project := range projects {
		for _, folder := range classFolders(ctx, r.source, project) {
			inside := func(location string) bool { return folder == "." || strings.HasPrefix(location, folder+"/") }
			if index := slices.IndexFunc(orphans, inside); index >= 0 {
				findings = append(findings, Warningf(project, "its classes do not reach %s: move the project to a folder above its maps", orphans[index]))
				break
			}
		}
	}
	if root, onDisk := r.source.(Folder); onDisk {
		if project := projectAbove(ctx, root.Root); project != "" {
			findings = append(findings, Warningf(orphans[0], "the classes of %s are not read, because it is outside the asset root (see --root)", project))
		}
	}
	return findings
}

func (r *Reader) hasProject(ctx context.Context, location string) bool {
	for folder := path.Dir(location); ; folder = path.Dir(folder) {
		found, known := r.projectIn[folder]
		if !known {
			found = len(projectsIn(ctx, r.source, folder)) > 0
			r.projectIn[folder] = found
		}
		if found || folder == "." {
			return found
		}
	}
}

func projectsIn(ctx context.Context, source fs.FS, folder string) []string {
	return asset.NewFile(ctx, source, asset.ID{}, 0).Matches(folder, tiledProjectExtension)
}

// projectAbove returns the name of the nearest project with classes above a folder on disk, or "".
func projectAbove(ctx context.Context, folder string) string {
	for steps := "../"; filepath.Dir(folder) != folder; steps += "../" {
		folder = filepath.Dir(folder)
		source := os.DirFS(folder)
		for _, project := range projectsIn(ctx, source, ".") {
			if len(classFolders(ctx, source, project)) > 0 {
				return steps + project
			}
		}
	}
	return ""
}

// classFolders returns the folders that a project lists, or none if it has no class.
func classFolders(ctx context.Context, source fs.FS, project string) (folders []string) {
	data, _ := ReadFile(ctx, source, project) // A map that uses the project reports its faults.
	text, err := document.New(project, data)
	if err != nil {
		return nil
	}
	root, err := text.JSON()
	if err != nil {
		return nil
	}
	for custom := range root.Get("propertyTypes").Objects() {
		if custom.Get("type").Text() != "class" {
			continue
		}
		for folder := range root.Get("folders").Items() {
			folders = append(folders, path.Join(path.Dir(project), folder.Text()))
		}
		break
	}
	return folders
}
