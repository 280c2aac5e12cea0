package greenroom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/pipeline"
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/pool"
)

// PreloadManifest starts the preloads that a YAML, JSON or msgpack file of the source lists, or none
// of them if an entry is bad. It blocks while the file loads, and not for the preloads.
func (p *Pipeline) PreloadManifest(ctx context.Context, location string) (*Preload, error) {
	manifest, err := Load[pool.Manifest](ctx, p, location)
	if err != nil {
		return nil, err
	}
	defer manifest.Release()
	configs := manifest.Value().Pools
	var faults []error
	for index, config := range configs {
		if err := cmp.Or(asset.CheckLocation(config.Location), stash.Config(config).Check()); err != nil {
			faults = append(faults, asset.At(location, fmt.Errorf("%w: pools[%d] (%q): %w", asset.ErrMalformed, index, config.Location, err)))
		}
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	return p.Preload(configs...), nil
}

// SuggestManifest returns the preloads that would have avoided the misses so far: for each pool that
// was used, the most objects that were in use or in stashes at once. A pool keeps its priority and
// its Max, so misses at the maximum remain. It blocks for the registry's answer.
func (p *Pipeline) SuggestManifest(ctx context.Context) (pool.Manifest, error) {
	findings, err := p.inner().Survey(ctx, messages.Survey{Pools: true, Records: true})
	if err != nil {
		return pool.Manifest{}, err
	}
	// A pool that has reported has read its journal, and so brought its record up to date.
	for range cap(findings.Reports) {
		if _, err := pipeline.Await(ctx, findings.Reports); err != nil {
			return pool.Manifest{}, err
		}
	}
	manifest := pool.Manifest{Pools: []pool.Config{}}
	for _, location := range slices.Sorted(maps.Keys(findings.Records)) {
		record := findings.Records[location]
		config := pool.Config{Location: location, Count: int(max(record.Peak.Load(), record.PeakLent.Load())), AutoExpand: true}
		if set := record.Config.Load(); set != nil {
			config.Priority, config.Max = set.Priority, set.Max
		}
		if config.Count = min(config.Count, cmp.Or(config.Max, stash.MaxCount)); config.Count > 0 {
			manifest.Pools = append(manifest.Pools, config)
		}
	}
	return manifest, nil
}
