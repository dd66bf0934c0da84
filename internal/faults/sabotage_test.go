package faults

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orderhub/internal/hubtest"
)

var sabotageFlag = flag.String("sabotage", "", "break the product on purpose, to see the fault run fail: "+
	strings.Join(slices.Sorted(maps.Keys(sabotages)), ", "))

// sabotages are faults that a checker worth having must find.
var sabotages = map[string]struct{ file, right, wrong string }{
	"lazy-sync":     {"internal/db/db.go", "_synchronous=FULL", "_synchronous=NORMAL"},
	"lazy-queue":    {"order/intake/embedded.go", "SyncAlways: true", "SyncAlways: false"},
	"no-resync":     {"internal/outbox/resync.go", "case e.state == waiting:", "case false:"},
	"new-event-ids": {"internal/outbox/outbox.go", "o.lastSeq = e.seq", "o.lastSeq, e.ID = e.seq, e.ID+`x`"},
	"overtake":      {"internal/outbox/outbox.go", "if !q.route.Unordered {", "if false {"},
	"short-refund":  {"order/machine_money.go", "s.oweRest(p.ID, p.Amount, reason)", "s.oweRest(p.ID, p.Amount-1, reason)"},
	"count-repeats": {"order/machine_money.go", `s.repeat("payment:" + p.ID)`, "s.Result = Applied"},
}

// program builds the hub that the flags ask for.
func program(t *testing.T) string {
	if *sabotageFlag == "" {
		return hubtest.Binary(t)
	}
	edit, known := sabotages[*sabotageFlag]
	if !known {
		t.Fatalf("-sabotage: there is no %q", *sabotageFlag)
	}
	return buildWith(t, filepath.Join(hubtest.Root(), edit.file), edit.right, edit.wrong)
}

// buildWith builds the hub as if a piece of one source file were another, and changes no file.
func buildWith(t *testing.T, original, piece, other string) string {
	before, after, found := strings.Cut(string(hubtest.Must(os.ReadFile(original))(t)), piece)
	if !found {
		t.Fatalf("%s no longer holds %q", original, piece)
	}
	dir := t.TempDir()
	edited, overlay, built := filepath.Join(dir, "edited.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "orderhub.exe")
	hubtest.Check(t, os.WriteFile(edited, []byte(before+other+after), 0o600))
	hubtest.Check(t, os.WriteFile(overlay, hubtest.Must(json.Marshal(map[string]map[string]string{"Replace": {original: edited}}))(t), 0o600))
	hubtest.Check(t, command("go", "build", "-ldflags=-w", "-overlay", overlay, "-o", built, "orderhub"))
	return built
}

func command(name string, args ...string) error {
	if output, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, output)
	}
	return nil
}
