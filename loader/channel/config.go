package channel

import (
	"cmp"
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Config tunes a [Follower]. The zero value is a good default.
type Config struct {
	// Cache is the folder that keeps the downloaded packs. Processes and channels may share one,
	// and then download each pack once. Default: "greenroom" in [os.UserCacheDir].
	Cache string
	// MaxCacheBytes limits the packs in the cache, with the one being downloaded. Default: 8 GiB.
	MaxCacheBytes int64
	// MaxPackBytes is the largest pack that is downloaded. Default: 2 GiB.
	MaxPackBytes int64
	// Interval is the mean time between polls; each wait is between half and one and a half of it.
	// Failures double it, up to eight times as long. Default: 30 s.
	Interval time.Duration
	// Timeout is how long the store may take to deliver the next 64 KiB of an answer. Default: 15 s.
	Timeout time.Duration
	// OnError is told of each failure that leaves the server on the version it has, or starts it on
	// an earlier one, and of damage in the cache. The follower waits for each call, also during Follow,
	// so it must not call Close. If it panics, [Status.Err] shows that beside the failure. Default:
	// nobody is told.
	OnError func(error)
	// Keys, if there are any, make the follower refuse every pointer that none of them has signed,
	// also the one in its cache. See [ParsePublicKeys]. Default: signatures are not checked.
	Keys []ed25519.PublicKey
}

func (c Config) withDefaults() (Config, error) {
	for field, value := range map[string]int64{
		"MaxCacheBytes": c.MaxCacheBytes, "MaxPackBytes": c.MaxPackBytes,
		"Interval": int64(c.Interval), "Timeout": int64(c.Timeout),
	} {
		if value < 0 {
			return c, fmt.Errorf("negative Config.%s", field)
		}
	}
	if err := checkKeySizes("Config.Keys", c.Keys, ed25519.PublicKeySize); err != nil {
		return c, err
	}
	c.Keys = slices.Clone(c.Keys)
	if c.Cache == "" {
		caches, err := os.UserCacheDir()
		if err != nil {
			return c, fmt.Errorf("no default for Config.Cache: %w", err)
		}
		c.Cache = filepath.Join(caches, "greenroom")
	}
	c.MaxCacheBytes = cmp.Or(c.MaxCacheBytes, 8<<30)
	c.MaxPackBytes = cmp.Or(c.MaxPackBytes, 2<<30)
	c.Interval = cmp.Or(c.Interval, 30*time.Second)
	c.Timeout = cmp.Or(c.Timeout, defaultTimeout)
	return c, nil
}
