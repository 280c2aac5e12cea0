package rooms_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/pool"
)

const modelMax, modelReserve, modelLimit = 12, 3, 8

// poolModel is the pool as a game thinks of it: a list of loans, and nothing about where idle
// objects are.
type poolModel struct {
	*bench
	random  *rand.Rand
	rooms   []*greenroom.Room
	stashes []*greenroom.Stash[bullet]
	// loans are by borrower: the rooms, and then whoever is outside them.
	loans [3][]pool.Lease[bullet]
	ended []pool.Lease[bullet]

	gets, releases int64
	detached       []*bullet
}

const outsider = 2

func (m *poolModel) all() []pool.Lease[bullet] { return slices.Concat(m.loans[:]...) }

// available is how many more the model lets a borrower have, once spares have been asked back.
func (m *poolModel) available(who int) int {
	left := modelMax - len(m.all())
	for room := range m.rooms {
		if room != who {
			left -= max(modelReserve-len(m.loans[room]), 0)
		}
	}
	if who != outsider {
		left = min(left, modelLimit-len(m.loans[who]))
	}
	return left
}

func (m *poolModel) settle() {
	for range 4 {
		rig.Tick(m.rooms...)
	}
}

func (m *poolModel) borrow(who int) {
	var (
		lease pool.Lease[bullet]
		err   error
	)
	switch {
	case who == outsider && m.available(who) <= 0:
		lease, err = m.bullets.TryGet()
	case who == outsider:
		got := make(chan pool.Lease[bullet], 1)
		go func() { got <- m.get() }()
		rig.Until(m.T, func() bool { return len(got) == 1 }, m.rooms...)
		lease = <-got
	default:
		// Beyond its reserve, a room may have to wait for the other's spares.
		lease, err = m.stashes[who].Get()
		for tries := 0; err != nil && len(m.loans[who]) >= modelReserve && tries < 6; tries++ {
			rig.Tick(m.rooms...)
			lease, err = m.stashes[who].Get()
		}
	}
	rig.Equal(m.T, fmt.Sprintf("borrower %d is served (%v)", who, err), err == nil, m.available(who) > 0)
	if err != nil {
		return
	}
	object := lease.Value()
	taken := slices.ContainsFunc(m.all(), func(other pool.Lease[bullet]) bool { return other.Value() == object })
	rig.Equal(m.T, "lent twice", taken || slices.Contains(m.detached, object), false)
	rig.Equal(m.T, "damage", object.damage, 0)
	object.damage = 1
	m.gets++
	m.loans[who] = append(m.loans[who], lease)
}

// end takes a random loan of a borrower out of the model.
func (m *poolModel) end(who int) (lease pool.Lease[bullet], found bool) {
	if len(m.loans[who]) == 0 {
		return lease, false
	}
	index := m.random.IntN(len(m.loans[who]))
	lease = m.loans[who][index]
	m.loans[who], m.ended = slices.Delete(m.loans[who], index, index+1), append(m.ended, lease)
	return lease, true
}

func (m *poolModel) operate() {
	who := m.random.IntN(len(m.loans))
	switch roll := m.random.IntN(100); {
	case roll < 52:
		m.borrow(who)
	case roll < 80:
		if lease, found := m.end(who); found {
			m.is(lease.Release(), nil)
			m.releases++
		}
	case roll < 84:
		if lease, found := m.end(who); found {
			m.detached = append(m.detached, rig.Must(lease.Detach()))
			m.settle()
		}
	case roll < 90 && len(m.ended) > 0:
		m.is(m.ended[m.random.IntN(len(m.ended))].Release(), pool.ErrStale)
	case roll < 93:
		m.is(m.bullets.Recall(m.Context()), nil)
		for room := range m.rooms {
			m.releases += int64(len(m.loans[room]))
			m.ended, m.loans[room] = append(m.ended, m.loans[room]...), nil
		}
		m.settle()
	case roll < 96:
		m.is(m.bullets.Trim(m.Context(), m.random.IntN(3)), nil)
		m.settle()
	default:
		m.settle()
		rig.Equal(m.T, "in use", m.snapshot().InUse, len(m.all()))
	}
}

func TestPoolAgreesWithItsModel(t *testing.T) {
	t.Parallel()
	for seed := range uint64(25) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			withBullets(t, greenroom.Config{}, func(b *bench) {
				b.preload(pool.Config{Count: int(seed % modelMax), AutoExpand: true, Max: modelMax})
				model := &poolModel{bench: b, random: rand.New(rand.NewPCG(seed, 0))}
				for range outsider {
					room, stash := b.stash(pool.StashConfig{Reserve: modelReserve, Limit: modelLimit})
					model.rooms, model.stashes = append(model.rooms, room), append(model.stashes, stash)
				}
				for range 200 {
					model.operate()
					rig.Equal(b.T, "hooks", [2]int64{b.inits.Load(), b.resets.Load()}, [2]int64{model.gets, model.releases})
					rig.Equal(b.T, "within the maximum", b.pipe.Totals().Live() <= modelMax, true)
					rig.Equal(b.T, "a loan was lost", slices.ContainsFunc(model.all(), func(lease pool.Lease[bullet]) bool { return !lease.Valid() }), false)
				}
				b.is(pool.ReleaseAll(model.loans[outsider]), nil)
			})
		})
	}
}
