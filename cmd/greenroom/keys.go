package main

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/greenroom/greenroom/loader/channel"
)

const maxKeyFileBytes = 64 << 10

type keygenCommand struct {
	Name string `arg:"" help:"Write the private key to NAME.key, and the public key to NAME.pub."`
}

func (c *keygenCommand) Run(_ context.Context, console *console) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	privateDER, privateErr := x509.MarshalPKCS8PrivateKey(private)
	publicDER, publicErr := x509.MarshalPKIXPublicKey(public)
	if err := errors.Join(privateErr, publicErr); err != nil {
		return err
	}
	privatePath, publicPath := c.Name+".key", c.Name+".pub"
	if err := createKeyFile(privatePath, 0o600, &pem.Block{Type: "PRIVATE KEY", Bytes: privateDER}); err != nil {
		return err
	}
	if err := createKeyFile(publicPath, 0o644, &pem.Block{Type: "PUBLIC KEY", Bytes: publicDER}); err != nil {
		return errors.Join(err, os.Remove(privatePath))
	}
	console.printf("made key %s", channel.KeyName(public))
	console.printf("  %s is for publishers; keep it secret", privatePath)
	console.printf("  %s is for servers", publicPath)
	return nil
}

// createKeyFile never replaces a file, since a lost key can't be made again.
func createKeyFile(path string, mode fs.FileMode, block *pem.Block) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err := errors.Join(pem.Encode(file, block), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func readKeys[Key any](paths []string, parse func([]byte) ([]Key, error)) (keys []Key, err error) {
	for _, path := range paths {
		// The error for a missing file would print the key.
		if strings.Contains(path, "-----BEGIN") {
			return nil, errors.New("--key takes the name of a file, not the key itself")
		}
		text, err := readKeyFile(path)
		if err != nil {
			return nil, err
		}
		parsed, err := parse(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		keys = append(keys, parsed...)
	}
	return keys, nil
}

func readKeyFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxKeyFileBytes+1))
	if len(text) > maxKeyFileBytes {
		return nil, fmt.Errorf("%s: a key file has at most %d bytes", path, maxKeyFileBytes)
	}
	return text, err
}
