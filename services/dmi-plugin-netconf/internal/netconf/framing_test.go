package netconf

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func framerOver(in io.Reader, out io.Writer, chunked bool, maxBytes int) *Framer {
	f := NewFramer(struct {
		io.Reader
		io.Writer
	}{in, out}, maxBytes)
	f.Chunked = chunked
	return f
}

func readAll(f *Framer) (messages []string, err error) {
	for {
		message, err := f.Read(io.ReadAll)
		if err != nil {
			return messages, err
		}
		messages = append(messages, string(message))
	}
}

func TestMessagesAreFoundHoweverTheStreamIsCut(t *testing.T) {
	long := "]]>" + strings.Repeat("x", 4090)
	for stream, chunked := range map[string]bool{
		"<a/>]]>]]>" + long + "]]>]]><c/>]]>]]>":                              false,
		"\n\n#2\n<a\n#2\n/>\n##\n\n#4093\n" + long + "\n##\n\n#4\n<c/>\n##\n": true,
	} {
		for _, cut := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
			messages, err := readAll(framerOver(cut(strings.NewReader(stream)), nil, chunked, len(long)))
			assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
			assert.Equal(t, []string{"<a/>", long, "<c/>"}, messages)
		}
		messages, err := readAll(framerOver(strings.NewReader(stream), nil, chunked, len(long)-1))
		assert.ErrorIs(t, err, ErrTooLarge)
		assert.Equal(t, []string{"<a/>"}, messages)
	}
}

func TestBadChunksAreRefused(t *testing.T) {
	for _, stream := range []string{"\n#0\n", "\n#-1\n", "\n#4294967296\n", "\n4\n<a/>", "\n#1\nab\n##\n", strings.Repeat("\n", 99), "\n#" + strings.Repeat("1", 5000)} {
		_, err := framerOver(strings.NewReader(stream), nil, true, 100).Read(io.ReadAll)
		assert.Error(t, err, "%q", stream)
		assert.NotErrorIs(t, err, io.ErrUnexpectedEOF, "%q", stream)
	}
}

func FuzzFraming(f *testing.F) {
	f.Add([]byte("\n#4\n<a/>\n##\n"), true)
	f.Add([]byte("<a/>]]>]]>]]>"), false)
	f.Fuzz(func(t *testing.T, stream []byte, chunked bool) {
		whole, _ := readAll(framerOver(bytes.NewReader(stream), nil, chunked, 64))
		trickled, _ := readAll(framerOver(iotest.OneByteReader(bytes.NewReader(stream)), nil, chunked, 64))
		require.Equal(t, whole, trickled)
		for _, message := range whole {
			require.LessOrEqual(t, len(message), 64)
			if message == "" {
				continue
			}
			var wire bytes.Buffer
			framer := framerOver(&wire, &wire, chunked, 64)
			require.NoError(t, framer.Write([]byte(message)))
			again, err := framer.Read(io.ReadAll)
			require.NoError(t, err)
			require.Equal(t, message, string(again))
		}
	})
}
