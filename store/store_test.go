package store_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestGamesLinkOnlyTheStoreThatTheyImport(t *testing.T) {
	const bbolt, pgx = "go.etcd.io/bbolt", "github.com/jackc/pgx"
	for target, want := range map[string]string{"..": "", "../inspect": "", "./storetest": "", "./bolt": bbolt, "./postgres": pgx} {
		linked, err := exec.Command("go", "list", "-deps", target).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, library := range []string{bbolt, pgx} {
			if got := strings.Contains(string(linked), library); got != (library == want) {
				t.Errorf("%s links %s: %t", target, library, got)
			}
		}
	}
}
