package netconf

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
)

const endOfMessage = "]]>]]>"

// ErrTooLarge is the error for a message over the session's limit.
var ErrTooLarge = errors.New("the device's message is over the size limit")

// Framer reads and writes whole messages, as RFC 6242 has them.
type Framer struct {
	// Chunked is set once both sides have said that they speak NETCONF 1.1.
	Chunked bool

	in       *bufio.Reader
	out      io.Writer
	maxBytes int
}

// NewFramer starts with NETCONF 1.0's framing, which every hello has.
func NewFramer(stream io.ReadWriter, maxBytes int) *Framer {
	return &Framer{in: bufio.NewReader(stream), out: stream, maxBytes: maxBytes}
}

// Write sends a message in one write.
func (f *Framer) Write(message []byte) (err error) {
	if f.Chunked {
		_, err = f.out.Write(fmt.Appendf(nil, "\n#%d\n%s\n##\n", len(message), message))
	} else {
		_, err = f.out.Write(slices.Concat(message, []byte(endOfMessage)))
	}
	return err
}

// Receiver reads one message to its end, and returns it. io.ReadAll is the plainest.
type Receiver func(io.Reader) ([]byte, error)

// Read returns the next message.
func (f *Framer) Read(receive Receiver) ([]byte, error) {
	return receive(&messageReader{framer: f})
}

// messageReader gives io.EOF at the end of its message, and io.ErrUnexpectedEOF at that of the stream.
type messageReader struct {
	framer            *Framer
	size, leftInChunk int
	ended             bool
}

func (m *messageReader) Read(p []byte) (n int, err error) {
	if m.ended {
		return 0, io.EOF
	}
	if m.framer.Chunked {
		n, err = m.readChunk(p)
	} else {
		n, err = m.readToDelimiter(p)
	}
	m.size += n
	switch {
	case errors.Is(err, io.EOF):
		err = io.ErrUnexpectedEOF
	case m.size+m.leftInChunk > m.framer.maxBytes:
		err = ErrTooLarge
	}
	return n, err
}

func (m *messageReader) readChunk(p []byte) (n int, err error) {
	if m.leftInChunk == 0 {
		m.leftInChunk, err = m.framer.chunkSize()
		m.ended = err == nil && m.leftInChunk == 0
		return 0, err
	}
	n, err = m.framer.in.Read(p[:min(len(p), m.leftInChunk)])
	m.leftInChunk -= n
	return n, err
}

func (m *messageReader) readToDelimiter(p []byte) (int, error) {
	in := m.framer.in
	if _, err := in.Peek(len(endOfMessage)); err != nil {
		return 0, err
	}
	arrived, _ := in.Peek(in.Buffered())
	length := bytes.Index(arrived, []byte(endOfMessage))
	if length == 0 {
		m.ended = true
		_, err := in.Discard(len(endOfMessage))
		return 0, err
	}
	if length < 0 {
		length = len(arrived) - len(endOfMessage) + 1 // the rest may begin the delimiter
	}
	return in.Read(p[:min(len(p), length)])
}

// chunkSize is 0 at the end of a message. Blank lines are skipped, since devices send some after their hello.
func (f *Framer) chunkSize() (int, error) {
	const maxBlankLines = 8
	for range maxBlankLines {
		line, err := f.in.ReadSlice('\n')
		if err != nil {
			return 0, err
		}
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		if string(line) == "##" {
			return 0, nil
		}
		size, err := strconv.ParseUint(string(line[1:]), 10, 31)
		if line[0] != '#' || err != nil || size == 0 {
			return 0, fmt.Errorf("%.40q is not the header of a NETCONF chunk", line)
		}
		return int(size), nil
	}
	return 0, errors.New("the header of a NETCONF chunk is missing")
}
