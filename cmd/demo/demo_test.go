package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

// asProgram is an environment variable that makes the tests' binary the demo itself.
const asProgram = "GREENROOM_TEST_AS_DEMO"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	goleak.VerifyTestMain(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type result struct {
	status         int
	stdout, stderr string
}

func demo(ctx context.Context, arguments ...string) result {
	var stdout, stderr bytes.Buffer
	status := run(ctx, arguments, &stdout, &stderr)
	return result{status, stdout.String(), stderr.String()}
}

// counts returns the numbers of a successful run's summary, after the checks that hold for every run.
func (r result) counts(t *testing.T) map[string]int {
	t.Helper()
	var fields map[string]any
	if err := json.Unmarshal([]byte(r.stdout), &fields); err != nil || r.status != 0 {
		t.Fatalf("%+v: %v", r, err)
	}
	counts := map[string]int{}
	for name, value := range fields {
		if number, isNumber := value.(float64); isNumber {
			counts[name] = int(number)
		}
	}
	for name := range strings.FieldsSeq(`ticks chunks_activated chunks_deactivated distinct_objects spawned despawned
		created reused tick_p50_us tick_p99_us tick_max_us goroutines_leaked`) {
		if _, present := counts[name]; !present {
			t.Errorf("%s is missing", name)
		}
	}
	if counts["spawned"] != counts["despawned"] || counts["chunks_activated"] != counts["chunks_deactivated"] || counts["goroutines_leaked"] != 0 ||
		counts["tick_p50_us"] > counts["tick_p99_us"] || counts["tick_p99_us"] > counts["tick_max_us"] {
		t.Errorf("%+v", r)
	}
	return counts
}

func expectTour(t *testing.T, objects int, arguments ...string) {
	t.Helper()
	counts := demo(t.Context(), append(arguments, "-tour", "-fast", "-json")...).counts(t)
	if counts["distinct_objects"] != objects || counts["chunks_activated"] < counts["chunks"] || counts["reused"] == 0 || counts["errors"] != 0 {
		t.Errorf("%q: want %d objects, got %v", arguments, objects, counts)
	}
}

// buildTool returns the path of the content tool.
func buildTool(t *testing.T) string {
	binary := filepath.Join(t.TempDir(), "greenroom.exe")
	command(t, "go", "build", "-o", binary, "../greenroom")
	return binary
}

func command(t *testing.T, name string, arguments ...string) {
	t.Helper()
	if output, err := exec.Command(name, arguments...).CombinedOutput(); err != nil {
		t.Fatalf("%q: %v\n%s", arguments, err, output)
	}
}

func write(t *testing.T, folder string, files map[string]string) {
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644))
	}
}

func TestTheDefaultRunShowsEveryFeature(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		shown := demo(t.Context())
		if took := time.Since(began); shown.status != 0 || took < 9*time.Second || took > 12*time.Second {
			t.Errorf("took %v: %+v", took, shown)
		}
		for _, want := range []string{"chunks active", "floors:", "trigger:", "event:", "warp:", "stall:", "state:", "0 goroutines leaked"} {
			if !strings.Contains(shown.stderr+shown.stdout, want) {
				t.Errorf("the output lacks %q: %+v", want, shown)
			}
		}

		quiet := demo(t.Context(), "-json")
		counts := quiet.counts(t)
		for name := range strings.FieldsSeq(`reused projectiles chunks_on_other_floors triggers events warps stalls held_ticks
			loading_ticks deferred_steps job_steps references looted restored handovers state_bytes
			sightings slain respawned loot_dropped loot_taken`) {
			if counts[name] == 0 {
				t.Errorf("no %s: %s", name, quiet.stdout)
			}
		}
		if counts["ticks"] != 200 || counts["room_ticks"] != 800 || quiet.stderr != "" {
			t.Errorf("%+v", quiet)
		}
	})
}

func TestFlagsShapeTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		counts := demo(t.Context(), strings.Fields("-json -fast -rooms 3 -players 2 -ticks 90 -match-ticks 40 -budget 1ms -seed -5")...).counts(t)
		if counts["rooms"] != 3 || counts["ticks"] != 90 || counts["matches"] != 9 {
			t.Errorf("%v", counts)
		}
	})
}

func TestAnInterruptEndsTheRunCleanly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		if counts := demo(ctx, "-json", "-forever", "-rooms", "1").counts(t); counts["ticks"] < 500 {
			t.Errorf("%v", counts)
		}
		ctx, cancel = context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if tour := demo(ctx, "-tour"); tour.status != exitFailure || !strings.Contains(tour.stderr, "interrupted") {
			t.Errorf("%+v", tour)
		}
	})
}

func TestToursReachEveryObject(t *testing.T) {
	tool := buildTool(t)
	objects := 0
	maps, err := fs.Glob(embedded, "isle/maps/*.tmx")
	must(t, err)
	for _, name := range maps {
		data, _ := embedded.ReadFile(name)
		objects += bytes.Count(data, []byte("<object "))
	}
	fromSourceAndPack := func(t *testing.T, level string, objects int) string {
		baked := filepath.Join(t.TempDir(), "level.pack")
		command(t, tool, "bake", level, "-o", baked)
		expectTour(t, objects, "-world", level)
		expectTour(t, objects, "-world", baked)
		return baked
	}

	t.Run("embedded", func(t *testing.T) {
		expectTour(t, objects)
		live := t.TempDir()
		command(t, tool, "publish", fromSourceAndPack(t, "isle/isle.world", objects), "--to", live)
		web := httptest.NewServer(http.FileServer(http.Dir(live)))
		defer web.Close()
		cache := t.TempDir()
		expectTour(t, objects, "-content", web.URL, "-cache", cache)
		web.Close()
		if offline := demo(t.Context(), "-content", web.URL, "-cache", cache, "-world", "isle.world", "-fast", "-json"); offline.counts(t)["spawned"] == 0 {
			t.Errorf("%+v", offline)
		}
		if wrong := demo(t.Context(), "-content", live, "-cache", cache, "-world", "other.world"); wrong.status != exitFailure || !strings.Contains(wrong.stderr, "other.world") {
			t.Errorf("%+v", wrong)
		}
	})
	for level, objects := range map[string]int{
		"tiled/tuxemon/mods/tuxemon/maps/spyder_resolved.world": 4016,
		"tiled/sourceofmana/data/maps/tonori/Tonori.world":      238,
	} {
		t.Run(filepath.Base(level), func(t *testing.T) {
			if os.Getenv("GREENROOM_LEVELS") == "" {
				t.Skip("GREENROOM_LEVELS does not name the folder of public levels")
			}
			fromSourceAndPack(t, filepath.Join(os.Getenv("GREENROOM_LEVELS"), level), objects)
		})
	}
}

const (
	smallMap   = `<map orientation="orthogonal" width="4" height="4" tilewidth="8" tileheight="8"><objectgroup><object id="1" x="1" y="1"/></objectgroup></map>`
	smallScene = `{"asset": {"version": "2.0"}, "nodes": [{"extras": {"a": 1}}, {"extras": {"b": 1}, "translation": [0.5, 0, 0.2]}], "scenes": [{"nodes": [0, 1]}]}`
)

func TestALevelPlaysAnywhereOnDisk(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "C# [draft]")
	write(t, folder, map[string]string{
		"shared/a.tmx":      smallMap,
		"shared/b.tmx":      smallMap,
		"scene.gltf":        smallScene,
		"deep/er/two.world": `{"maps": [{"fileName": "../../shared/a.tmx"}, {"fileName": "../../shared/b.tmx", "x": 99}, {"fileName": "lost.tmx"}]}`,
	})
	write(t, folder, map[string]string{"empty.world": `{"type": "world", "maps": []}`})
	if empty := demo(t.Context(), "-world", filepath.Join(folder, "empty.world"), "-tour", "-json"); empty.counts(t)["chunks"] != 0 {
		t.Errorf("%+v", empty)
	}
	for level, warnings := range map[string]int{"deep/er/two.world": 1, "scene.gltf": 0} {
		for _, mode := range []string{"-tour", "-players=2"} {
			played := demo(t.Context(), "-world", filepath.Join(folder, level), mode, "-fast", "-json", "-ticks", "2000", "-rooms", "1")
			if counts := played.counts(t); counts["distinct_objects"] != 2 || strings.Count(played.stderr, "lost.tmx") < warnings || counts["errors"] != warnings {
				t.Errorf("%s %s: %+v", level, mode, played)
			}
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, ".", map[string]string{
		"cut.tmx": smallMap[:60], "notes.txt": "hello", "bad.pack": "PK", "empty.world": `{"maps": [{"fileName": "lost.tmx"}]}`,
		"ruled.tmx": smallMap, "ruled.rules.yaml": "manual: [rulde]", "odd/a.tmx": smallMap, "odd/demo-prefabs/prop.yaml": "helth: 1",
	})
	for _, bad := range []struct {
		arguments, want string
		status          int
	}{
		{"-rooms 0", "-rooms", exitUsage}, {"-rooms many", "-rooms", exitUsage}, {"-players -1", "-players", exitUsage},
		{"-players 999999999", "-players", exitUsage}, {"-ticks 0", "-ticks", exitUsage}, {"-budget 0s", "-budget", exitUsage},
		{"-budget 2", "-budget", exitUsage}, {"-unknown", "-unknown", exitUsage}, {"a.tmx", "-world", exitUsage},
		{"-watch", "-world", exitUsage}, {"-cache here", "-content", exitUsage},
		{"-coins 5", "-state", exitUsage}, {"-server a", "-state", exitUsage}, {"-state=", "-state", exitUsage},
		{"-state a.db -coins -1", "-coins", exitUsage}, {"-state a.db -lease 0s", "-lease", exitUsage},
		{"-state a.db -server=", "-server", exitUsage}, {"-state a.db -tour", "-tour", exitUsage},
		{"-state notes.txt", "notes.txt", exitFailure}, {"-state none/a.db", "none/a.db", exitFailure},
		{"-state postgress://me:secret@/db", "postgres://", exitFailure}, {"-state password=secret", "postgres://", exitFailure},
		{"-state postgres://me:secret@/db?host=/none", "/none", exitFailure}, {"postgres://me:secret@/db", "-world", exitUsage},
		{"-world none.tmx", "none.tmx", exitFailure}, {"-world odd", "level file", exitFailure}, {"-world cut.tmx", "cut.tmx", exitFailure},
		{"-world notes.txt", "notes.txt", exitFailure}, {"-world bad.pack", "corrupt pack", exitFailure},
		{"-world empty.world", "lost.tmx", exitFailure}, {"-world ruled.tmx", "ruled.rules.yaml:1", exitFailure},
		{"-world odd/a.tmx -tour", "helth", exitFailure},
		{"-content ftp://127.0.0.1 -cache here", "-content", exitFailure}, {"-content none -cache here", "channel.json", exitFailure},
	} {
		got := demo(t.Context(), strings.Fields("-json "+bad.arguments)...)
		if got.status != bad.status || !strings.Contains(got.stderr, bad.want) || got.stdout != "" || strings.Contains(got.stderr, "secret") {
			t.Errorf("%s: %+v", bad.arguments, got)
		}
	}
	if help := demo(t.Context(), "-help"); help.status != 0 || !strings.Contains(help.stdout, "-tour") {
		t.Errorf("%+v", help)
	}
}

func TestWatchShowsASaveAndOutlivesABrokenOne(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, map[string]string{"a.tmx": smallMap})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	log, stderr := io.Pipe()
	var stdout bytes.Buffer
	status := make(chan int, 1)
	go func() {
		status <- run(ctx, []string{"-world", filepath.Join(folder, "a.tmx"), "-watch", "-forever", "-rooms", "1"}, &stdout, stderr)
		_ = stderr.Close()
	}()
	lines := bufio.NewScanner(log)
	await := func(text string) {
		t.Helper()
		for !strings.Contains(lines.Text(), text) {
			if !lines.Scan() {
				t.Fatalf("the demo never said %q", text)
			}
		}
	}

	await(" 1 objects live")
	write(t, folder, map[string]string{"a.tmx": smallMap[:60]})
	await("warning: a.tmx")
	await(" 1 objects live")
	write(t, folder, map[string]string{"a.tmx": strings.Replace(smallMap, "<object ", `<object id="2"/><object `, 1)})
	await("moved to version")
	await(" 2 objects live")

	// Editing the wolf's row reloads it and its variant, and leaves the maggot alone.
	const monster = `<object id="%d" type="monster"><properties><property name="species" value="%s"/></properties></object>`
	monsters := fmt.Sprintf(monster+monster+monster, 2, "Maggot", 3, "Wolf", 4, "")
	write(t, folder, map[string]string{"a.tmx": strings.Replace(smallMap, "<object ", monsters+"<object ", 1)})
	await(" 4 objects live")
	write(t, folder, map[string]string{"demo-prefabs/monsters.csv": "species;health;speed\nMaggot;10;20\nWolf;99;90"})
	await(`changed: ["demo-prefabs/monster.yaml" "demo-prefabs/monsters.csv" "demo-prefabs/monsters.csv//Wolf"]`)
	cancel()
	_, _ = io.Copy(io.Discard, log)
	if <-status != 0 || !strings.Contains(stdout.String(), " 0 goroutines leaked") {
		t.Error(stdout.String())
	}
}
