package hubtest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	codeBlock    = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	namedProgram = regexp.MustCompile(`^// ([\w.]+)\n`)
	shownOutput  = regexp.MustCompile(`(?m)^# (.*\n)`)
)

// Page returns a page of the manual, by its path in the project. With a heading it returns only that section.
func Page(t testing.TB, path, heading string) string {
	t.Helper()
	page := strings.ReplaceAll(string(Must(os.ReadFile(filepath.Join(Root(), path)))(t)), "\r\n", "\n")
	if heading == "" {
		return page
	}
	_, section, found := strings.Cut(page, "\n## "+heading+"\n")
	if !found {
		t.Fatalf("%s has no section %q", path, heading)
	}
	section, _, _ = strings.Cut(section, "\n## ")
	return section
}

// Follow does what a page tells its reader to, in an empty folder. It saves each
// js block that begins like "// name.cjs", and runs the sh blocks in one shell.
// No command may fail, and what they print must be their lines that begin with "# ".
//
// swaps are pairs of a text on the page and what to use instead, such as a free port.
func Follow(t testing.TB, page string, swaps ...string) {
	t.Helper()
	Need(t, "bash", "curl", "jq")
	for swap := range slices.Chunk(swaps, 2) {
		if !strings.Contains(page, swap[0]) {
			t.Fatalf("the page does not say %q", swap[0])
		}
	}
	dir, script, want := t.TempDir(), "", ""
	for _, block := range codeBlock.FindAllStringSubmatch(strings.NewReplacer(swaps...).Replace(page), -1) {
		language, code := block[1], block[2]
		if name := namedProgram.FindStringSubmatch(code); language == "js" && name != nil {
			Check(t, os.WriteFile(filepath.Join(dir, name[1]), []byte(code), 0o600))
		} else if language == "sh" {
			script += code
		}
	}
	for _, line := range shownOutput.FindAllStringSubmatch(script, -1) {
		want += line[1]
	}
	if want == "" {
		t.Fatal("the page shows no output to compare with")
	}

	ctx, stop := context.WithTimeout(t.Context(), 2*patience)
	defer stop()
	var printed, complaints strings.Builder
	shell := exec.CommandContext(ctx, "bash", "-c", "set -euo pipefail; trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT; trap 'exit 1' INT\n"+script)
	shell.Dir, shell.Stdout, shell.Stderr = dir, &printed, &complaints
	shell.Env = append(os.Environ(), "no_proxy=127.0.0.1")
	// An interrupt lets the shell end what it started in the background.
	shell.Cancel, shell.WaitDelay = func() error { return shell.Process.Signal(os.Interrupt) }, 30*time.Second
	if err := shell.Run(); err != nil || printed.String() != want {
		t.Errorf("the examples ended with %v. They printed:\n%s\nThe page shows:\n%s\nErrors:\n%s", err, &printed, want, &complaints)
	}
}

// Need skips the test unless these programs are installed.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("needs %s on the PATH", program)
		}
	}
}
