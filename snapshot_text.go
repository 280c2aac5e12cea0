package greenroom

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// Locations returns the pools' names, sorted. It does not block.
func (s Snapshot) Locations() []string {
	locations := make([]string, len(s.Pools))
	for index, each := range s.Pools {
		locations[index] = each.Config.Location
	}
	return locations
}

// String returns a summary for people: a line per pool, with its largest holder. It does not block.
func (s Snapshot) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "pools: %d, objects: %d, rooms: %d, preloads running: %d\n", len(s.Pools), s.Totals.Live(), len(s.Rooms), len(s.Preloads))
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "POOL\tIDLE\tIN USE\tTOTAL\tPEAK\tHITS\tMISSES\tLARGEST HOLDER")
	for _, each := range s.Pools {
		largest := "-"
		if len(each.Holders) > 0 && each.Holders[0].InUse > 0 {
			holder := each.Holders[0]
			largest = fmt.Sprintf("%s: %d, oldest %v", printable(holder.Name), holder.InUse, holder.Age.Round(time.Millisecond))
			if holder.Stale {
				largest += " (stale)"
			}
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%s\n",
			printable(each.Config.Location), each.Idle, each.InUse, each.Total, each.Peak, each.Hits, each.Misses, largest)
	}
	_ = table.Flush() // A strings.Builder never fails.
	return text.String()
}

// printable keeps a name from breaking the table or steering a terminal.
func printable(name string) string {
	quoted := strconv.QuoteToGraphic(name)
	return quoted[1 : len(quoted)-1]
}
