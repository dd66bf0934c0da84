package demo_test

import (
	"bufio"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"orderhub/internal/hubtest"
)

func TestDemoTellsItsStoryAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	address, dir := hubtest.FreeAddress(t), t.TempDir()
	demo := exec.CommandContext(t.Context(), hubtest.Binary(t), "demo")
	demo.Dir, demo.Env = dir, append(os.Environ(), "ORDERHUB_LISTEN="+address, "TMPDIR="+dir)
	out := hubtest.Must(demo.StdoutPipe())(t)
	demo.Stderr = demo.Stdout
	hubtest.Check(t, demo.Start())

	var told string
	for lines := bufio.NewScanner(out); !strings.Contains(told, "Ctrl-C") && lines.Scan(); {
		told += lines.Text() + "\n"
	}
	for _, want := range []string{
		"It is completed", "The repeat is ignored (duplicate): 1 payment", "The early report is held", "is cancelled unpaid (payment_timeout)",
		"all 3 orders have arrived", "After 3 attempts it becomes a dead letter", "http://" + address + "/screen", "Ctrl-C",
	} {
		if !strings.Contains(told, want) {
			t.Fatalf("the demo did not say %q:\n%s", want, told)
		}
	}

	browser := http.Client{Jar: hubtest.Must(cookiejar.New(nil))(t)}
	answer := func(request *http.Request) string {
		response, err := browser.Do(request)
		hubtest.Check(t, err)
		defer response.Body.Close()
		return string(hubtest.Must(io.ReadAll(response.Body))(t))
	}
	link := regexp.MustCompile(`Status page +(\S+)`).FindStringSubmatch(told)[1]
	if page := answer(hubtest.Must(http.NewRequest(http.MethodGet, link, nil))(t)); !strings.Contains(page, "Riverside") {
		t.Errorf("the link did not open the overview:\n%s", page)
	}
	curl := regexp.MustCompile(`curl (\S+) -H 'Authorization: (.+?)' -d '(.+)'`).FindStringSubmatch(told)
	place := hubtest.Must(http.NewRequest(http.MethodPost, curl[1], strings.NewReader(curl[3])))(t)
	place.Header.Set("Authorization", curl[2])
	if order := answer(place); !strings.Contains(order, `"status":"paid"`) {
		t.Errorf("the curl line gave %s", order)
	}

	if runtime.GOOS != "windows" { // which cannot interrupt a child
		hubtest.Check(t, demo.Process.Signal(os.Interrupt))
		hubtest.Check(t, demo.Wait())
		hubtest.Equal(t, "files left behind", len(hubtest.Must(os.ReadDir(dir))(t)), 0)
	}
}
