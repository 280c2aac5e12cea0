package bench

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/greenroom/greenroom"
)

type tableRow struct {
	Name   string   `json:"name"`
	Level  int      `json:"level"`
	Health int      `json:"health"`
	Speed  float64  `json:"speed"`
	Flying bool     `json:"flying"`
	Tags   []string `json:"tags"`
	Resist struct {
		Fire float64 `json:"fire"`
		Ice  float64 `json:"ice"`
	} `json:"resist"`
}

// readTableByHand is the peer: it knows the columns' order, and reuses its record.
func readTableByHand(source fs.FS) (rows []tableRow, err error) {
	data, err := fs.ReadFile(source, "monsters.csv")
	if err != nil {
		return nil, err
	}
	reader := csv.NewReader(bytes.NewReader(data))
	reader.ReuseRecord = true
	if _, err := reader.Read(); err != nil {
		return nil, err
	}
	rows = make([]tableRow, 0, bytes.Count(data, []byte("\n")))
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		row := tableRow{Name: cells[0], Tags: strings.Split(cells[5], "|")}
		var failures [6]error
		row.Level, failures[0] = strconv.Atoi(cells[1])
		row.Health, failures[1] = strconv.Atoi(cells[2])
		row.Speed, failures[2] = strconv.ParseFloat(cells[3], 64)
		row.Flying, failures[3] = strconv.ParseBool(cells[4])
		row.Resist.Fire, failures[4] = strconv.ParseFloat(cells[6], 64)
		row.Resist.Ice, failures[5] = strconv.ParseFloat(cells[7], 64)
		if err := errors.Join(failures[:]...); err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
}

// BenchmarkTable loads a table of 100,000 rows through a cold pipeline. Starting and closing the
// pipeline is not timed.
func BenchmarkTable(b *testing.B) {
	count := 100_000
	if testing.Short() {
		count = 1000
	}
	text := []byte("name,level,health,speed,flying,tags,resist.fire,resist.ice\n")
	for index := range count {
		text = fmt.Appendf(text, "monster-%d,%d,%d,%d.%d,%t,beast|tier%d,0.%02d,0.%d\n", index, index%99, index*7, index%40, index%97, index%3 == 0, index%5, index%100, index%10)
	}
	source := fstest.MapFS{"monsters.csv": {Data: text}}
	compareTable(b, "", source, count)
	quoted := regexp.MustCompile(`beast\|\w+`).ReplaceAll(text, []byte(`"$0"`))
	compareTable(b, "-quoted", fstest.MapFS{"monsters.csv": {Data: quoted}}, count)
	b.Run("rows", func(b *testing.B) { loadEachRow(b, source, count) })
}

func compareTable(b *testing.B, suffix string, source fs.FS, count int) {
	b.Run("stdcsv"+suffix, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if rows, err := readTableByHand(source); err != nil || len(rows) != count {
				b.Fatal(len(rows), err)
			}
		}
	})
	b.Run("load"+suffix, func(b *testing.B) {
		b.ReportAllocs()
		for round := range b.N {
			b.StopTimer()
			pipe, closePipe := openLoaders(b, greenroom.Config{Source: source})
			b.StartTimer()
			rows, err := greenroom.Load[[]tableRow](b.Context(), pipe, "monsters.csv")
			b.StopTimer()
			if err != nil {
				b.Fatal(err)
			}
			if round == 0 {
				if want, _ := readTableByHand(source); !reflect.DeepEqual(*rows.Value(), want) {
					b.Fatal("the rows differ from the peer's")
				}
			}
			rows.Release()
			closePipe()
		}
	})
}

func loadEachRow(b *testing.B, source fs.FS, count int) {
	for b.Loop() {
		pipe, closePipe := openLoaders(b, greenroom.Config{Source: source})
		for index := range count {
			row, err := greenroom.Load[tableRow](b.Context(), pipe, "monsters.csv//monster-"+strconv.Itoa(index))
			if err != nil {
				b.Fatal(err)
			}
			row.Release()
		}
		snapshot, err := pipe.Snapshot(b.Context())
		if err != nil || snapshot.Loads.Reads != 1 {
			b.Fatalf("%d reads: %v", snapshot.Loads.Reads, err)
		}
		closePipe()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/row")
}
