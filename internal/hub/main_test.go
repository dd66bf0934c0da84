package hub_test

import (
	"flag"
	"log"
	"testing"
)

// These tests mostly wait for timers, so more of them can run at once than there are cores.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "8"); err != nil { // the command line is read later, and wins
		log.Fatal(err)
	}
	m.Run()
}
