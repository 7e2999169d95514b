package output

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

// Bar shows progress on standard error, if that is a terminal.
type Bar struct {
	// Live tells whether anybody sees it.
	Live bool
}

// NewBar draws nothing yet.
func NewBar() Bar {
	return Bar{Live: term.IsTerminal(int(os.Stderr.Fd()))}
}

// Show draws the bar over the last one.
func (b Bar) Show(done, failed, total int) {
	const width = 30
	if b.Live && total > 0 {
		filled := width * done / total
		fmt.Fprintf(os.Stderr, "\r[%s%s] %d of %d, %d failed\x1b[K", strings.Repeat("#", filled), strings.Repeat("-", width-filled), done, total, failed)
	}
}

// Clear makes room for what is printed next.
func (b Bar) Clear() {
	if b.Live {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
