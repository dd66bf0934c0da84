// Package browser drives a real Chromium for tests. A package's tests share one
// browser, and each has a tab with cookies of its own.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// patience is far more than a step should take, because the machine may be busy.
const patience = 60 * time.Second

var shared struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

// Main runs a package's tests and then closes the browser. Call it from TestMain.
func Main(m *testing.M) {
	m.Run()
	Close()
}

// Close ends the shared browser, if a test has started it.
func Close() {
	if shared.stop != nil {
		shared.stop()
	}
}

func find() string {
	for _, name := range []string{os.Getenv("CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

func start(path string) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // Chromium does not start as root with its sandbox
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	shared.ctx, shared.err = ctx, chromedp.Do(ctx)
	shared.stop = func() { cancel(); release() }
}

// Tab is one visitor's window. A step that fails ends the test.
type Tab struct {
	// Context is for chromedp's own calls.
	Context context.Context

	t        testing.TB
	mu       sync.Mutex
	errors   []string
	expected []string
}

// Open returns a new tab in English, 1440 pixels wide, or skips the test if there
// is no Chromium. The test fails if the tab's console shows an error.
func Open(t testing.TB) *Tab {
	t.Helper()
	path := find()
	if path == "" {
		t.Skip("needs Chromium: on PATH, or named by $CHROMIUM")
	}
	if shared.once.Do(func() { start(path) }); shared.err != nil {
		t.Fatalf("start %s: %v", path, shared.err)
	}
	ctx, cancel := chromedp.NewContext(shared.ctx, chromedp.WithNewBrowserContext())
	tab := &Tab{Context: ctx, t: t}
	var reading sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		reading.Wait()
		for _, message := range tab.errors {
			if !slices.ContainsFunc(tab.expected, func(part string) bool { return strings.Contains(message, part) }) {
				t.Errorf("console: %s", message)
			}
		}
	})
	tab.check("open a tab", chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	reading.Go(func() {
		for m, err := range messages {
			if err == nil && (m.Type == chromedp.ConsoleError || m.IsException()) {
				tab.errors = append(tab.errors, m.Text+" at "+m.URL)
			}
		}
	})
	tab.Resize(1440, 900)
	tab.Language("en")
	return tab
}

// ExpectError lets the console show errors that contain a text, such as those of a hub that was stopped.
func (tab *Tab) ExpectError(part string) {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	tab.expected = append(tab.expected, part)
}

func (tab *Tab) check(what string, err error) {
	tab.t.Helper()
	if err != nil {
		tab.t.Fatalf("%s: %v", what, err)
	}
}

// Run runs one of chromedp's actions and returns its result.
func Run[T any](tab *Tab, what string, action chromedp.Action[T]) T {
	tab.t.Helper()
	result, err := try(tab, action)
	tab.check(what, err)
	return result
}

func try[T any](tab *Tab, action chromedp.Action[T]) (T, error) {
	ctx, done := context.WithTimeout(tab.Context, patience)
	defer done()
	return chromedp.Run(ctx, action)
}

// Eval returns the value of a JavaScript expression.
func Eval[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	return Run(tab, expression, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Resize sets the size of the window.
func (tab *Tab) Resize(width, height int64) {
	tab.t.Helper()
	Run(tab, "resize", chromedp.EmulateViewport(width, height))
}

// Language sets the language that the browser asks for.
func (tab *Tab) Language(tag string) {
	tab.t.Helper()
	_, err := chromedp.Call(tab.Context, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{
		UserAgent: Eval[string](tab, "navigator.userAgent"), AcceptLanguage: tag,
	})
	tab.check("set the language", err)
}

// Scheme sets the colours that the visitor prefers: "light" or "dark".
func (tab *Tab) Scheme(name string) {
	tab.t.Helper()
	_, err := chromedp.Call(tab.Context, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}},
	})
	tab.check("set the colours", err)
}

// Go loads a page.
func (tab *Tab) Go(url string) {
	tab.t.Helper()
	Run(tab, "go to "+url, chromedp.Navigate(url))
}

// Await waits until a JavaScript expression is true, also across a change of page.
func (tab *Tab) Await(expression string) {
	tab.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		holds, err := try(tab, chromedp.Evaluate[bool](`document.readyState === "complete" && Boolean(`+expression+`)`))
		if holds {
			return
		}
		if time.Now().After(deadline) {
			tab.t.Fatalf("waited in vain for %s (%v); the page says:\n%s", expression, err, Eval[string](tab, "document.body.innerText"))
		}
	}
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

func element(selector string) string { return "document.querySelector(" + quote(selector) + ")" }

// AwaitVisible waits until the first element that a CSS selector finds can be seen.
func (tab *Tab) AwaitVisible(selector string) {
	tab.t.Helper()
	tab.Await(element(selector) + "?.checkVisibility()")
}

// AwaitText waits until an element can be seen and shows a text.
func (tab *Tab) AwaitText(selector, text string) {
	tab.t.Helper()
	tab.Await(fmt.Sprintf("[...document.querySelectorAll(%s)].some(e => e.checkVisibility() && e.innerText.includes(%s))", quote(selector), quote(text)))
}

// Text returns what an element shows.
func (tab *Tab) Text(selector string) string {
	tab.t.Helper()
	tab.AwaitVisible(selector)
	return Eval[string](tab, element(selector)+".innerText")
}

// Click clicks the middle of an element with the mouse.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	tab.AwaitVisible(selector)
	at := Eval[[2]float64](tab, `(e => { e.scrollIntoView({block: "center", behavior: "instant"});
		const box = e.getClientRects()[0]; return [box.x + box.width / 2, box.y + box.height / 2] })(`+element(selector)+`)`)
	Run(tab, "click "+selector, chromedp.MouseClickXY(at[0], at[1]))
}

// Type types into a field, in place of what it holds. A "\r" is the Enter key.
func (tab *Tab) Type(selector, text string) {
	tab.t.Helper()
	tab.AwaitVisible(selector)
	Eval[bool](tab, `(e => { e.focus(); e.value = ""; return true })(`+element(selector)+`)`)
	Run(tab, "type into "+selector, chromedp.KeyEvent(text))
}
