package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	// roleTimeout is short because, off AWS, the metadata address often drops requests silently.
	roleTimeout = 5 * time.Second
	// lookUpTimeout leaves a credential process time to ask its user.
	lookUpTimeout = time.Minute
	// Credentials are looked up again this long before they expire, but are kept at least minKeep.
	expiryMargin = 5 * time.Minute
	minKeep      = 10 * time.Second
)

var errNoCredentials = fmt.Errorf("no usable AWS credentials in the environment, the shared files or a role: %w", fs.ErrPermission)

// chain is the credentials.Provider that tries the usual places in turn. minio's own goes on
// anonymously when all fail, and drops their reasons.
type chain struct {
	// role is nil if there can't be one.
	role *credentials.Credentials
	// kept holds one value. Whoever has taken it out is the one who looks credentials up.
	kept chan keptCredentials
}

type keptCredentials struct {
	value credentials.Value
	until time.Time
}

func newChain() *chain {
	c := &chain{kept: make(chan keptCredentials, 1)}
	c.kept <- keptCredentials{}
	if mayHaveRole() {
		c.role = credentials.New(&credentials.IAM{Client: oneOffClient(roleTimeout)})
	}
	return c
}

func (c *chain) get(ctx context.Context) (credentials.Value, error) {
	var kept keptCredentials
	select {
	case kept = <-c.kept:
	case <-ctx.Done():
		return credentials.Value{}, ctx.Err()
	}
	defer func() { c.kept <- kept }()
	if time.Now().Before(kept.until) {
		return kept.value, nil
	}
	value, err := c.lookUp(ctx)
	if err == nil {
		kept = keptCredentials{value, time.Now().Add(max(minKeep, time.Until(value.Expiration.Add(-expiryMargin))))}
	}
	return value, err
}

func (c *chain) lookUp(ctx context.Context) (credentials.Value, error) {
	if value, _ := new(credentials.EnvAWS).RetrieveWithCredContext(nil); !value.SignerType.IsAnonymous() {
		return value, nil
	}
	patient, cancel := outlastStall(ctx)
	defer cancel()
	value, profileErr := fromProfile(patient)
	if profileErr == nil && value.AccessKeyID != "" {
		return value, nil
	}
	if err := patient.Err(); errors.Is(err, context.Canceled) {
		return credentials.Value{}, err
	}
	if c.role != nil {
		// The role's error is dropped, since it may quote the token service's answer.
		if value, err := c.role.GetWithContext(nil); err == nil && value.AccessKeyID != "" {
			return value, nil
		}
	}
	if profileErr != nil {
		// The cause is kept as text, so that a missing program is not taken for a missing channel.
		return credentials.Value{}, fmt.Errorf("%w; profile %s: %s", errNoCredentials, profileName(), profileErr.Error())
	}
	return credentials.Value{}, errNoCredentials
}

// outlastStall returns a context that ends with ctx, unless the channel ended that for lack of
// progress. A slow login then still finishes, and serves the channel's next try.
func outlastStall(ctx context.Context) (context.Context, context.CancelFunc) {
	patient, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookUpTimeout)
	stop := context.AfterFunc(ctx, func() {
		if !errors.Is(context.Cause(ctx), os.ErrDeadlineExceeded) {
			cancel()
		}
	})
	return patient, func() {
		stop()
		cancel()
	}
}

// fromProfile returns no credentials and no error for a profile that names none.
func fromProfile(ctx context.Context) (credentials.Value, error) {
	profile, err := readProfile()
	id, secret := profile["aws_access_key_id"], profile["aws_secret_access_key"]
	switch {
	case id != "" && secret != "":
		return credentials.Value{AccessKeyID: id, SecretAccessKey: secret, SessionToken: profile["aws_session_token"], SignerType: credentials.SignatureV4}, nil
	case id != "" || secret != "":
		return credentials.Value{}, errors.New("it has only one of aws_access_key_id and aws_secret_access_key")
	case profile["sso_role_name"] != "":
		return fromSSO(ctx, profile)
	case profile[processSetting] != "":
		return fromProcess(ctx, profile[processSetting])
	case err == nil && profile["role_arn"] != "":
		err = errors.New("role_arn is not assumed; give the profile a " + processSetting)
	case err == nil && len(profile) == 0 && profileName() != "default":
		err = errors.New("it is in neither of the shared files")
	}
	return credentials.Value{}, err
}

func (c *chain) Retrieve() (credentials.Value, error) { return c.get(context.Background()) }

func (c *chain) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	return c.Retrieve()
}

// IsExpired makes minio ask every time, since the chain does the keeping.
func (c *chain) IsExpired() bool { return true }

func oneOffClient(timeout time.Duration) *http.Client {
	return &http.Client{Timeout: timeout, Transport: &http.Transport{Proxy: proxyForHTTPS, DisableKeepAlives: true}}
}

// proxyForHTTPS sends the token service's requests through a proxy, but not those for the local
// metadata services, whose plain answers hold credentials.
func proxyForHTTPS(request *http.Request) (*url.URL, error) {
	if request.URL.Scheme != "https" {
		return nil, nil
	}
	return http.ProxyFromEnvironment(request)
}

// mayHaveRole honours AWS_EC2_METADATA_DISABLED, which rules out an instance's role and no other.
func mayHaveRole() bool {
	return !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") || cmp.Or(
		os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"),
		os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
		os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI"),
	) != ""
}
