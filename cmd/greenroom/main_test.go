package main

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"greenroom": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			// The race detector would wait a second as each command exits.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			if err := os.CopyFS(filepath.Join(env.WorkDir, "editors"), os.DirFS("../../test/testdata/editors")); err != nil {
				return err
			}
			return os.CopyFS(filepath.Join(env.WorkDir, "sample"), os.DirFS("../../test/testdata/packs/v1"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// replace FILE OLD NEW, where the last two may have Go's escapes.
			"replace": editing(func(data []byte, arguments []string) []byte {
				old, _ := strconv.Unquote(`"` + arguments[0] + `"`)
				replacement, _ := strconv.Unquote(`"` + arguments[1] + `"`)
				return bytes.Replace(data, []byte(old), []byte(replacement), 1)
			}),
			"halve": editing(func(data []byte, _ []string) []byte { return data[:len(data)/2] }),
			// notepad saves a file as UTF-16, with a byte-order mark and CRLF.
			"notepad": editing(func(data []byte, _ []string) []byte {
				saved, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+strings.ReplaceAll(string(data), "\n", "\r\n"))))
				return saved
			}),
		},
	})
}

// editing makes a script command that changes the file that is its first argument.
func editing(edit func(data []byte, arguments []string) []byte) func(*testscript.TestScript, bool, []string) {
	return func(script *testscript.TestScript, _ bool, arguments []string) {
		before := []byte(script.ReadFile(arguments[0]))
		after := edit(before, arguments[1:])
		if bytes.Equal(before, after) {
			script.Fatalf("%s did not change", arguments[0])
		}
		script.Check(os.WriteFile(script.MkAbs(arguments[0]), after, 0o600))
	}
}
