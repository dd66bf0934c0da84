package hub

import (
	"bufio"
	"io"
	"log/slog"
	"sync"
	"time"

	"orderhub/internal/config"
)

// logDelay is how long a line may wait for others to share its write.
const logDelay = 5 * time.Millisecond

// NewLog returns the logger that the settings ask for. Call flush before the program ends.
func NewLog(w io.Writer, settings config.Log) (log *slog.Logger, flush func()) {
	out := &logBuffer{buffer: bufio.NewWriterSize(w, 64<<10), to: w}
	options := &slog.HandlerOptions{Level: settings.Level}
	if settings.Format == "json" {
		return slog.New(slog.NewJSONHandler(out, options)), out.flush
	}
	return slog.New(slog.NewTextHandler(out, options)), out.flush
}

// logBuffer spares the writer a system call for each line of each batch.
type logBuffer struct {
	mu     sync.Mutex
	buffer *bufio.Writer
	to     io.Writer
	due    bool
}

func (l *logBuffer) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.due {
		l.due = true
		time.AfterFunc(logDelay, l.flush)
	}
	return l.buffer.Write(line)
}

func (l *logBuffer) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.due = false
	if l.buffer.Flush() != nil {
		l.buffer.Reset(l.to) // a full disk costs these lines, not all later ones
	}
}
