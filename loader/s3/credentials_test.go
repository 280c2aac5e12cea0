package s3

import (
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func writeFile(t *testing.T, path, text string) string {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)); err != nil {
		t.Fatal(err)
	}
	return path
}

func script(t *testing.T, name, body string) string {
	if runtime.GOOS == "windows" {
		t.Skip("needs a POSIX shell")
	}
	return writeFile(t, filepath.Join(t.TempDir(), name), "#!/bin/sh\n"+body+"\n")
}

// The access key that this prints is its arguments, in brackets.
const printsArguments = `printf '{"Version": 1, "SecretAccessKey": "SECRET", "AccessKeyId": "'; printf '[%s]' "$@"; printf '"}'`

func TestWhereAProfileGetsItsKeys(t *testing.T) {
	plain, spaced := script(t, "login", printsArguments), script(t, "log in", printsArguments)
	for settings, want := range map[string]string{
		"aws_access_key_id = ID ; mine\naws_secret_access_key = SECRET":     "ID",
		"credential_process = " + plain:                                     "[]",
		"credential_process = " + plain + ` --user "Build Bot" 'a;b #c' $x`: "[--user][Build Bot][a;b #c][$x]",
		`credential_process = "` + spaced + `"`:                             "[]",
		`credential_process = "` + spaced + `" "two words"`:                 "[two words]",
	} {
		for file, section := range map[string]string{"AWS_CONFIG_FILE": "\ufeff[profile studio]\r\n", "AWS_SHARED_CREDENTIALS_FILE": "[studio]\n"} {
			isolate(t, map[string]string{"AWS_PROFILE": "studio", file: fileWith(t, section+settings+"\r\n")})
			if got, err := newChain().get(t.Context()); err != nil || got.AccessKeyID != want || got.SecretAccessKey != "SECRET" {
				t.Errorf("%s in %s gave the key %q, %v", settings, file, got.AccessKeyID, err)
			}
		}
	}
}

func TestAProfileThatFailsSaysWhyAndShowsNoSecret(t *testing.T) {
	for settings, want := range map[string]string{
		"aws_secret_access_key SECRET":                                           "settings has a line that is neither",
		"aws_secret_access_key = SECRET":                                         "only one of",
		"role_arn = arn:aws:iam::1:role/publisher":                               "role_arn is not assumed",
		"sso_role_name = publisher":                                              "aws sso login",
		"credential_process = " + filepath.Join(t.TempDir(), "gone") + " SECRET": "gone: no such file",
		`credential_process = login "SECRET`:                                     "quote that is not closed",
		"credential_process = " + script(t, "fails", "exit 3") + " SECRET":       "fails: exit status 3",
		"credential_process = " + script(t, "chats", "echo SECRET"):              "chats did not print JSON",
	} {
		endpoint, _ := standIn(t, http.StatusOK)
		isolate(t, map[string]string{"HOME": t.TempDir(), "AWS_ENDPOINT_URL": endpoint, "AWS_SHARED_CREDENTIALS_FILE": fileWith(t, "[default]\n"+settings)})
		_, _, err := opened(t).Get(t.Context(), "channel.json", "")
		if !errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s gave %v, want %q", settings, err, want)
		}
	}
}

func TestAProcessRunsOnceAndEndsWithItsCaller(t *testing.T) {
	runs := filepath.Join(t.TempDir(), "runs")
	isolate(t, map[string]string{"AWS_CONFIG_FILE": fileWith(t, "[default]\ncredential_process = "+script(t, "login", "echo >>"+runs+";"+printsArguments))})
	// A request that stalled must not end the login that the next one needs.
	stalled, stall := context.WithCancelCause(t.Context())
	stall(os.ErrDeadlineExceeded)
	keys := newChain()
	_, lookUpErr := keys.lookUp(stalled)
	_, firstErr := keys.get(t.Context())
	_, secondErr := keys.get(t.Context())
	if lines, _ := os.ReadFile(runs); len(lines) != 2 || errors.Join(lookUpErr, firstErr, secondErr) != nil {
		t.Errorf("%d runs, and %v", len(lines), errors.Join(lookUpErr, firstErr, secondErr))
	}

	isolate(t, map[string]string{"AWS_CONFIG_FILE": fileWith(t, "[default]\ncredential_process = "+script(t, "hangs", "exec sleep 600"))})
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := newChain().lookUp(cancelled); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled look-up gave %v", err)
	}
}

func TestAnSSOLoginGivesTheRolesKeys(t *testing.T) {
	portal := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI != "/federation/credentials?account_id=12&role_name=publisher" || r.Header.Get("X-Amz-Sso_bearer_token") != "TOKEN" {
			t.Errorf("the portal was asked for %s", r.RequestURI)
		}
		_, _ = fmt.Fprint(w, `{"roleCredentials": {"accessKeyId": "ID", "secretAccessKey": "KEY", "sessionToken": "SESSION", "expiration": 4102444800000}}`)
	}))
	defer portal.Close()
	for login, setting := range map[string]string{"studio": "sso_session", "https://studio.example/start": "sso_start_url"} {
		home := t.TempDir()
		isolate(t, map[string]string{
			"HOME": home, "USERPROFILE": home, "AWS_ENDPOINT_URL_SSO": portal.URL,
			"AWS_CONFIG_FILE": fileWith(t, "[default]\nsso_account_id = 12\nsso_role_name = publisher\n"+setting+" = "+login),
		})
		writeFile(t, filepath.Join(home, ".aws", "sso", "cache", fmt.Sprintf("%x.json", sha1.Sum([]byte(login)))),
			`{"accessToken": "TOKEN", "expiresAt": "`+time.Now().Add(time.Hour).Format(time.RFC3339)+`"}`)
		if got, err := newChain().get(t.Context()); err != nil || got.AccessKeyID != "ID" || got.SessionToken != "SESSION" || got.Expiration.UTC().Year() != 2100 {
			t.Errorf("with %s: %+v, %v", setting, got, err)
		}
	}
}
