package backup_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
)

// litestream is the real program, with the manual's config and a folder for its replica.
type litestream struct {
	world
	config string
}

func newLitestream(t *testing.T) litestream {
	if _, err := exec.LookPath("litestream"); err != nil {
		t.Skip("needs the program litestream")
	}
	l := litestream{start(t), filepath.Join(t.TempDir(), "litestream.yml")}
	manual := read(t, filepath.Join(hubtest.Root(), "docs", "operations.md"))
	config := regexp.MustCompile("(?s)# /etc/litestream.yml\n.*?\n```").Find(manual)
	write(t, l.config, []byte(strings.NewReplacer(
		"/var/lib/orderhub/orderhub.db", l.Database(), "/mnt/nas/orderhub", t.TempDir(), "```", "",
	).Replace(string(config))))
	return l
}

// replicate runs until it is killed, as by the death of its machine.
func (l litestream) replicate() (kill func()) {
	command := exec.CommandContext(l.T.Context(), "litestream", "replicate", "-config", l.config)
	command.Stdout, command.Stderr = l.T.Output(), l.T.Output()
	hubtest.Check(l.T, command.Start())
	kill = func() {
		_ = command.Process.Kill() // fails only if it has ended
		_ = command.Wait()         // tells of the kill
	}
	l.T.Cleanup(kill)
	return kill
}

func (l litestream) fetch() (file string, err error) {
	file = filepath.Join(l.T.TempDir(), "latest.db")
	if output, err := exec.Command("litestream", "restore", "-config", l.config, "-o", file, l.Database()).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return file, nil
}

func TestTheLitestreamRecipe(t *testing.T) {
	t.Parallel()
	l := newLitestream(t)
	// The second round copies the restored database to the replica that it came from.
	for round := range int64(2) {
		kill := l.replicate()
		for _, half := range []int64{1, 2} {
			l.app.PlacePaid(fmt.Sprint("A-", round, "-", half), l.shop.ID)
			hubtest.Await(t, "the replica to have the order", func() bool {
				time.Sleep(400 * time.Millisecond) // each look is a process
				file, err := l.fetch()
				return err == nil && number(t, file, "SELECT count(*) FROM orders") == 2*round+half
			})
			l.Restart() // which Litestream outlives
		}
		kill()
		l.Stop()
		hubtest.Check(t, os.RemoveAll(l.DataDir()))

		l.goBackTo(hubtest.Must(l.fetch())(t))
		hubtest.Equal(t, "the last order", l.Order(fmt.Sprint("A-", round, "-2")).Status, client.Paid)
		hubtest.Equal(t, "frozen orders", l.Status().Orders.Frozen, int(2*round+2))
	}
}
