package pack

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/greenroom/greenroom/internal/asset"
)

// Check reads the whole pack, and verifies every entry against its digest. It blocks until it
// has found a fault, has read everything, or ctx ends.
func (p *Pack) Check(ctx context.Context) error {
	for i, entry := range p.archive.Entries {
		if err := p.verify(ctx, i); err != nil {
			return asset.At(entry.Location, err)
		}
	}
	return nil
}

// verifyStep is how many bytes are hashed between two looks at the context.
const verifyStep = 4 << 20

func (p *Pack) verify(ctx context.Context, i int) error {
	content, err := p.archive.Open(i)
	if err != nil {
		return err
	}
	entry := &p.archive.Entries[i]
	hash := sha256.New()
	for err == nil {
		if err = ctx.Err(); err == nil {
			_, err = io.CopyN(hash, content, min(verifyStep, entry.Size+1))
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if [sha256.Size]byte(hash.Sum(nil)) != entry.Digest {
		return fmt.Errorf("%w: the entry does not match its digest", ErrCorrupt)
	}
	return nil
}
