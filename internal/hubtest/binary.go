package hubtest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// Root is the project's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Binary returns the path of the real program, built from this checkout.
func Binary(t testing.TB) string {
	t.Helper()
	return Must(build())(t)
}

// build shares one file among the test packages; go build leaves it alone when it is up to date.
var build = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "orderhub-test", fmt.Sprintf("%.6x", sha256.Sum256([]byte(Root()))))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	command := exec.Command("go", "build", "-ldflags=-w", "-o", dir+string(filepath.Separator), ".")
	command.Dir = Root()
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return exec.LookPath(filepath.Join(dir, "orderhub"))
})

// Run runs a command of the real program on the hub's config, and returns what it printed.
func (hq *HQ) Run(args ...string) (string, error) {
	output, err := exec.Command(Binary(hq.T), append(args, "--config", hq.ConfigFile())...).CombinedOutput()
	return string(output), err
}

type process struct {
	command *exec.Cmd
	ended   chan struct{}
	exit    error
}

// Spawn starts Program, and does not wait until it is ready.
func (hq *HQ) Spawn() error {
	p := &process{command: exec.Command(hq.Program, "serve", "--config", hq.ConfigFile()), ended: make(chan struct{})}
	p.command.Stdout, p.command.Stderr = &hq.log, &hq.log
	if err := p.command.Start(); err != nil {
		return err
	}
	go func() {
		p.exit = p.command.Wait()
		close(p.ended)
	}()
	hq.process = p
	return nil
}

func (hq *HQ) startProcess() error {
	if err := hq.Spawn(); err != nil {
		return err
	}
	p := hq.process
	hq.process = nil // until it is ready
	for deadline := time.Now().Add(patience); hq.Admin.Ready(hq.T.Context()) != nil; {
		select {
		case <-p.ended:
			log := hq.Log()
			return fmt.Errorf("the hub ended: %w\n%s", p.exit, log[max(0, len(log)-2000):])
		case <-time.After(pollEvery):
		}
		if time.Now().After(deadline) {
			p.kill()
			return errors.New("the hub did not become ready")
		}
	}
	hq.process = p
	return nil
}

// Kill ends a hub from StartBinary with SIGKILL. Start brings it back.
func (hq *HQ) Kill() {
	hq.process.kill()
	hq.process = nil
	hq.Admin.HTTP.CloseIdleConnections()
}

// PID is the process id of a hub from StartBinary.
func (hq *HQ) PID() int { return hq.process.command.Process.Pid }

func (p *process) kill() {
	_ = p.command.Process.Kill() // fails only if it has ended
	<-p.ended
}

func (p *process) stop() error {
	if p.command.Process.Signal(os.Interrupt) != nil { // Windows has no such signal
		p.kill()
		return nil
	}
	select {
	case <-p.ended:
		return p.exit
	case <-time.After(patience):
		p.kill()
		return errors.New("it did not stop when asked")
	}
}
