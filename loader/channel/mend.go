package channel

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// heldPack is the follower's record of a pack that the pipeline has not released.
type heldPack struct {
	version Version
	bytes   *packBytes
	// suspect is the file that must be replaced, if any, and damage is what is wrong with it.
	suspect *checkedFile
	damage  error
}

// findDamage reports the damage that is new in the packs in use, and says whether there was any.
func (f *Follower) findDamage() (found bool) {
	f.held = slices.DeleteFunc(f.held, func(held *heldPack) bool { return held.bytes.file.Load() == nil })
	for _, held := range f.held {
		file := held.bytes.file.Load()
		if file == nil || held.damage != nil {
			continue
		}
		if file.recheck() {
			held.suspect = file
		}
		if damage := file.damage.Load(); damage != nil {
			held.suspect = file
			held.damage = *damage
			found = true
			f.show()
			f.report(*damage)
		}
	}
	return found
}

// mend puts a checked file under each pack that needs one. Rooms keep their version throughout.
func (f *Follower) mend(ctx context.Context) error {
	var failures error
	for _, held := range f.held {
		if held.suspect == nil {
			continue
		}
		file, err := f.cache.open(held.version)
		if err != nil {
			if held.damage == nil {
				f.reportUnusable(err)
			}
			file, err = f.download(ctx, held.version)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("mending version %s: %w", held.version.Name(), err))
			continue
		}
		held.bytes.replace(held.suspect, file)
		held.suspect = nil
		held.damage = nil
	}
	return failures
}

// damage is all that is wrong with the packs in use.
func (f *Follower) damage() (all error) {
	for _, held := range f.held {
		all = errors.Join(all, held.damage)
	}
	return all
}
