// Package natscluster runs three real NATS servers on loopback, each in a
// process of its own. They are set up with the very lines that docs/queue.md
// gives a cluster's operator, so a test on them also tests that page.
package natscluster

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"orderhub/internal/broker"
	"orderhub/internal/hubtest"
)

const (
	// App is the one app that the cluster lets publish.
	App = "mini"
	// Size is the number of servers.
	Size = 3

	// Password is that of every user.
	Password = "the-password-of-the-test-cluster"

	configVariable = "NATSCLUSTER_CONFIG"
)

// The test program has the server linked in, so it is started again to be one.
func init() {
	file := os.Getenv(configVariable)
	if file == "" {
		return
	}
	options, err := server.ProcessConfigFile(file)
	if err == nil {
		_, err = broker.StartServer(options, slog.Default())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	_, _ = io.Copy(io.Discard, os.Stdin) // ends with the test, however that ends
	os.Exit(0)
}

// Cluster is three servers, numbered from 0. They keep their addresses and data over restarts.
type Cluster struct {
	t         testing.TB
	dir       string
	addresses [Size]string
	processes [Size]*exec.Cmd
}

// Start returns a cluster that has elected its leader. It runs until the test ends.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c := Prepare(t)
	c.StartAll()
	return c
}

// Prepare is Start without the start.
func Prepare(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{t: t, dir: t.TempDir()}
	documented := hubtest.QueueExample(t, "conf")
	// A user that may do anything in the hub's account, for a test to play the operator.
	documented = strings.Replace(documented, "users: [", "users: [{user: operator, password: $HUB_PASSWORD}, ", 1)

	var routes [Size]string
	for i := range Size {
		c.addresses[i], routes[i] = hubtest.FreeAddress(t), hubtest.FreeAddress(t)
	}
	for i := range Size {
		config := fmt.Sprintf("server_name: %s\nlisten: %q\nstore_dir: %q\nHUB_PASSWORD: %[4]q\nMINI_PASSWORD: %[4]q\n"+
			"cluster {name: test, listen: %q, routes: [\"nats://%s\"]}\n%s",
			name(i), c.addresses[i], c.path(i, ""), Password, routes[i], strings.Join(routes[:], `", "nats://`), documented)
		hubtest.Check(t, os.WriteFile(c.path(i, ".conf"), []byte(config), 0o600))
	}
	t.Cleanup(func() {
		c.KillAll()
		for i := 0; t.Failed() && i < Size; i++ {
			log, _ := os.ReadFile(c.path(i, ".log")) // there is none if it never started
			t.Logf("the end of the log of %s:\n%s", name(i), log[max(0, len(log)-1500):])
		}
	})
	return c
}

func name(i int) string { return fmt.Sprint("server-", i) }

func (c *Cluster) path(i int, extension string) string {
	return filepath.Join(c.dir, name(i)+extension)
}

// Setting is the line that points a hub at the cluster.
func (c *Cluster) Setting() string { return "intake.url: " + c.url("orderhub") }

func (c *Cluster) url(user string) string {
	login := "nats://" + user + ":" + Password + "@"
	return login + strings.Join(c.addresses[:], ","+login)
}

// Queue connects as App.
func (c *Cluster) Queue(options ...nats.Option) *hubtest.Queue {
	c.t.Helper()
	return hubtest.DialQueue(c.t, c.url(App), App, options...)
}

// Operator connects to the hub's account with every right.
func (c *Cluster) Operator() jetstream.JetStream {
	c.t.Helper()
	conn := hubtest.DialQueue(c.t, c.url("operator"), "", nats.RetryOnFailedConnect(true)).Conn()
	return hubtest.Must(jetstream.New(conn, jetstream.WithDefaultTimeout(2*time.Second)))(c.t)
}

// StartAll starts the servers that do not run, and returns once the cluster answers.
func (c *Cluster) StartAll() {
	c.t.Helper()
	for i := range Size {
		if c.processes[i] != nil {
			continue
		}
		log := hubtest.Must(os.Create(c.path(i, ".log")))(c.t)
		process := exec.Command(hubtest.Must(os.Executable())(c.t))
		process.Env, process.Stderr = append(os.Environ(), configVariable+"="+c.path(i, ".conf")), log
		hubtest.Must(process.StdinPipe())(c.t)
		hubtest.Check(c.t, process.Start())
		hubtest.Check(c.t, log.Close())
		c.processes[i] = process
	}
	operator := c.Operator()
	defer operator.Conn().Close()
	hubtest.Await(c.t, "the cluster to elect a leader", func() bool {
		_, err := operator.AccountInfo(c.t.Context())
		return err == nil
	})
}

// Leader waits until INTAKE has a leader that runs, and returns its number.
func (c *Cluster) Leader() (leader int) {
	c.t.Helper()
	operator := c.Operator()
	defer operator.Conn().Close()
	hubtest.Await(c.t, "INTAKE to have a leader", func() bool {
		stream, err := operator.Stream(c.t.Context(), "INTAKE")
		for leader = 0; err == nil && leader < Size; leader++ {
			if stream.CachedInfo().Cluster.Leader == name(leader) && c.processes[leader] != nil {
				return true
			}
		}
		return false
	})
	return leader
}

// Kill ends a server with SIGKILL, if it runs. StartAll brings it back.
func (c *Cluster) Kill(i int) {
	if process := c.processes[i]; process != nil {
		_ = process.Process.Kill() // fails only if it has ended
		_ = process.Wait()         // reports the kill
		c.processes[i] = nil
	}
}

// KillAll kills every server.
func (c *Cluster) KillAll() {
	for i := range Size {
		c.Kill(i)
	}
}
