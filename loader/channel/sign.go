package channel

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/greenroom/greenroom/internal/load/codec"
)

// Signature is one key's signature of a pointer's serial and versions.
type Signature struct {
	Key   ed25519.PublicKey `json:"key"`
	Value []byte            `json:"value"`
}

// KeyName is what errors and the tool call a key: its first 12 hexadecimal digits.
func KeyName(key ed25519.PublicKey) string { return hex.EncodeToString(key[:min(6, len(key))]) }

// signedText is part of the channel's format. It is not the JSON, so that a signature survives any
// spelling of that, and fields that are added to it.
func (p Pointer) signedText() []byte {
	text := fmt.Appendf(nil, "greenroom channel pointer 1\n%d\n", p.Serial)
	for _, version := range p.versions() {
		text = fmt.Appendf(text, "%s %d %s %t\n", version.SHA256, version.Size, version.Published.UTC().Format(time.RFC3339Nano), version.Unverified)
	}
	return text
}

func (p Pointer) signedWith(keys []ed25519.PrivateKey) Pointer {
	p.Signatures = nil
	for i, public := range publicKeys(keys) {
		p.Signatures = append(p.Signatures, Signature{Key: public, Value: ed25519.Sign(keys[i], p.signedText())})
	}
	return p
}

func publicKeys(keys []ed25519.PrivateKey) (public []ed25519.PublicKey) {
	for _, key := range keys {
		public = append(public, key.Public().(ed25519.PublicKey))
	}
	return public
}

var errAltered = fmt.Errorf("%w: the pointer was altered", ErrSignature)

// Verify returns nil if one of the keys has signed the pointer as it is. Otherwise it fails with
// [ErrSignature], and says why. It does not block.
func (p Pointer) Verify(keys ...ed25519.PublicKey) error {
	var altered error
	var signers, trusted []string
	for _, signature := range p.Signatures {
		signers = append(signers, KeyName(signature.Key))
		isTrusted := slices.ContainsFunc(keys, func(key ed25519.PublicKey) bool { return key.Equal(signature.Key) })
		if !isTrusted || len(signature.Key) != ed25519.PublicKeySize {
			continue
		}
		if ed25519.Verify(signature.Key, p.signedText(), signature.Value) {
			return nil
		}
		altered = fmt.Errorf("%w after key %s signed it", errAltered, KeyName(signature.Key))
	}
	switch {
	case altered != nil:
		return altered
	case len(signers) == 0:
		return fmt.Errorf("%w: the pointer is not signed", ErrSignature)
	}
	for _, key := range keys {
		trusted = append(trusted, KeyName(key))
	}
	return fmt.Errorf("%w: the pointer is signed by key %.200s, and not by %s", ErrSignature, strings.Join(signers, " and "), strings.Join(trusted, " or "))
}

// ParsePublicKeys reads one or more Ed25519 public keys in PEM form, as `greenroom keygen` and
// `openssl pkey -pubout` write them. It does not block.
func ParsePublicKeys(text []byte) ([]ed25519.PublicKey, error) {
	return parseKeys[ed25519.PublicKey](text, "PUBLIC KEY", x509.ParsePKIXPublicKey)
}

// ParsePrivateKeys reads one or more Ed25519 private keys in PEM form, as `greenroom keygen` and
// `openssl genpkey -algorithm ed25519` write them. No error quotes the text. It does not block.
func ParsePrivateKeys(text []byte) ([]ed25519.PrivateKey, error) {
	return parseKeys[ed25519.PrivateKey](text, "PRIVATE KEY", x509.ParsePKCS8PrivateKey)
}

func parseKeys[Key any](data []byte, blockType string, parse func([]byte) (any, error)) (keys []Key, err error) {
	text, err := codec.Text(data)
	if err != nil {
		return nil, err
	}
	// pem.Decode passes over a damaged block in silence, so the blocks are counted first.
	count := bytes.Count(text, []byte("-----BEGIN"))
	if count == 0 {
		return nil, fmt.Errorf("there is no line -----BEGIN %s-----", blockType)
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != blockType {
			return nil, fmt.Errorf("found %.40q where %q is needed", block.Type, blockType)
		}
		parsed, _ := parse(block.Bytes)
		key, isEd25519 := parsed.(Key)
		if !isEd25519 {
			return nil, fmt.Errorf("key %d is not an Ed25519 key", len(keys)+1)
		}
		keys = append(keys, key)
	}
	if len(keys) != count {
		return nil, errors.New("a key is damaged, or its BEGIN and END are not at the start of their own lines")
	}
	return keys, nil
}

func checkKeySizes[Key ~[]byte](field string, keys []Key, size int) error {
	for i, key := range keys {
		if len(key) != size {
			return fmt.Errorf("%s[%d] has %d bytes, and should have %d", field, i, len(key), size)
		}
	}
	return nil
}
