package s3

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"gopkg.in/ini.v1"
)

func (c Config) withDefaults() Config {
	// A file that can't be read is reported if credentials are looked for in it.
	profile, _ := readProfile()
	c.Endpoint = cmp.Or(c.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), profile["endpoint_url"])
	c.Region = cmp.Or(c.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile["region"])
	return c
}

func profileName() string { return cmp.Or(os.Getenv("AWS_PROFILE"), "default") }

func awsPath(elements ...string) string {
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".aws", filepath.Join(elements...))
}

func configPath() string { return cmp.Or(os.Getenv("AWS_CONFIG_FILE"), awsPath("config")) }

// readProfile returns the settings of the chosen profile, from whichever shared files can be read.
// Those of the credentials file win.
func readProfile() (map[string]string, error) {
	inConfig := []string{"profile " + profileName()}
	if profileName() == "default" {
		inConfig = []string{"default", "profile default"}
	}
	profile, configErr := readSections(configPath(), inConfig...)
	secrets, secretsErr := readSections(cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), awsPath("credentials")), profileName())
	maps.Copy(profile, secrets)
	return profile, errors.Join(configErr, secretsErr)
}

// readSections returns the settings of some sections of a file that need not exist.
func readSections(path string, sections ...string) (map[string]string, error) {
	settings := map[string]string{}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return settings, nil
	}
	if err != nil {
		return settings, err
	}
	file, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true}, data)
	// In a command, quotes, semicolons and number signs belong to the arguments.
	verbatim, verbatimErr := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true, IgnoreInlineComment: true, PreserveSurroundedQuote: true}, data)
	if err != nil || verbatimErr != nil {
		// The parser's error quotes the line, which may hold a secret.
		return settings, fmt.Errorf("%s has a line that is neither a [section] nor a name = value", path)
	}
	for _, section := range sections {
		maps.Copy(settings, file.Section(section).KeysHash())
		if command, found := verbatim.Section(section).KeysHash()[processSetting]; found {
			settings[processSetting] = command
		}
	}
	return settings, nil
}
