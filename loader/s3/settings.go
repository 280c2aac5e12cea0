package s3

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

// roleTimeout is short because, off AWS, the metadata address often drops requests silently.
const roleTimeout = 5 * time.Second

var errNoCredentials = fmt.Errorf("no usable AWS credentials in the environment, the shared files or a role: %w", fs.ErrPermission)

func (c Config) withDefaults() Config {
	profile := sharedProfile()
	c.Endpoint = cmp.Or(c.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), profile["endpoint_url"])
	c.Region = cmp.Or(c.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile["region"])
	return c
}

// sharedProfile returns the settings of the chosen profile in the shared config file, if any.
func sharedProfile() map[string]string {
	home, _ := os.UserHomeDir()
	file, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true},
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config")))
	if err != nil {
		return nil
	}
	section := cmp.Or(os.Getenv("AWS_PROFILE"), "default")
	if section != "default" {
		section = "profile " + section
	}
	return file.Section(section).KeysHash()
}

func usualCredentials() *credentials.Credentials {
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	if mayHaveRole() {
		providers = append(providers, &credentials.IAM{
			Client: &http.Client{Timeout: roleTimeout, Transport: &http.Transport{Proxy: proxyForHTTPS, DisableKeepAlives: true}},
		})
	}
	return credentials.New(&requiredChain{credentials.Chain{Providers: providers}})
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

// requiredChain fails where minio's chain would go on anonymously. The providers' own errors stay
// dropped: the one for a malformed credentials file quotes its line.
type requiredChain struct{ credentials.Chain }

func (c *requiredChain) RetrieveWithCredContext(context *credentials.CredContext) (credentials.Value, error) {
	value, err := c.Chain.RetrieveWithCredContext(context)
	if err != nil || value.SignerType.IsAnonymous() {
		return credentials.Value{}, errNoCredentials
	}
	return value, nil
}
