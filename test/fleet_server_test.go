package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

var (
	versionLine = regexp.MustCompile(`new rooms get version (\w+)\n`)
	matchLine   = regexp.MustCompile(`ended on version (\w+) with editions \[(.*)\], (\d+) chunks after a newer version came\n`)
)

// fleetServer is one demo process. Its log spans its restarts.
type fleetServer struct {
	binary, content, cache, logPath string

	process *exec.Cmd
	stdout  bytes.Buffer
	// mark is where the part of the log begins that the test has not looked at.
	mark int
}

func (s *fleetServer) start(t *testing.T) {
	log, err := os.OpenFile(s.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	fleetMust(t, err)
	defer log.Close()
	s.skipLog()
	s.stdout.Reset()
	s.process = exec.Command(s.binary, "-content", s.content, "-cache", s.cache, "-world", "maps/field.world",
		"-poll", "200ms", "-rooms", "2", "-players", "2", "-match-ticks", "30", "-forever", "-json")
	s.process.Stdout, s.process.Stderr = &s.stdout, log
	fleetMust(t, s.process.Start())
}

func (s *fleetServer) kill() {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
	}
}

// stop ends the server as Ctrl-C does, and checks its summary.
func (s *fleetServer) stop(t *testing.T, version string) {
	fleetMust(t, s.process.Process.Signal(os.Interrupt))
	stuck := time.AfterFunc(fleetPatience, func() { _ = s.process.Process.Kill() })
	defer stuck.Stop()
	fleetMust(t, s.process.Wait())
	var summary struct {
		Version            string
		Spawned, Despawned int
		Leaked             int `json:"goroutines_leaked"`
	}
	fleetMust(t, json.Unmarshal(s.stdout.Bytes(), &summary))
	if summary.Version != version || summary.Spawned == 0 || summary.Spawned != summary.Despawned || summary.Leaked != 0 {
		t.Errorf("%s should end on version %s: %s", s.logPath, version, &s.stdout)
	}
}

func (s *fleetServer) log() string {
	log, _ := os.ReadFile(s.logPath)
	return string(log)
}

func (s *fleetServer) skipLog() { s.mark = len(s.log()) }

// said is a condition on what was logged since the last skipLog.
func (s *fleetServer) said(pattern string) error {
	if !regexp.MustCompile(pattern).MatchString(s.log()[s.mark:]) {
		return fmt.Errorf("%s has not said %q", s.logPath, pattern)
	}
	return nil
}

// plays is a condition: the server has the version, and has played a whole match on it.
func (s *fleetServer) plays(version string) error {
	return s.said(`(?s)new rooms get version ` + version + `.*ended on version ` + version + ` with editions \["`)
}

// taken returns every version that the server has made current, without immediate repeats.
func (s *fleetServer) taken() (versions []string) {
	for _, line := range versionLine.FindAllStringSubmatch(s.log(), -1) {
		if len(versions) == 0 || versions[len(versions)-1] != line[1] {
			versions = append(versions, line[1])
		}
	}
	return versions
}

// isMidWrite is a condition: part of a pack is on the server's disk.
func (s *fleetServer) isMidWrite() error {
	info, err := os.Stat(filepath.Join(s.cache, "v1", "download.partial"))
	if err == nil && info.Size() == 0 {
		return fmt.Errorf("%s has written nothing yet", s.logPath)
	}
	return err
}

// checkMatches holds what each room spawned against the content of the room's version. It returns
// how many rooms streamed chunks in after their version had been replaced.
func (s *fleetServer) checkMatches(t *testing.T, editions map[string]string) (outlived int) {
	log := s.log()
	for _, line := range matchLine.FindAllStringSubmatch(log, -1) {
		if version, seen := line[1], line[2]; seen != "" && seen != `"`+editions[version]+`"` {
			t.Errorf("%s: a room on edition %q saw %s", s.logPath, editions[version], seen)
		} else if seen != "" && line[3] != "0" {
			outlived++
		}
	}
	if strings.Contains(log, fleetAccessKey) || strings.Contains(log, fleetSecretKey) {
		t.Errorf("%s holds credentials", s.logPath)
	}
	return outlived
}
