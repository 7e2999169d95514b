package yang

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func portsDocument(ports, speed int) []byte {
	document := []byte(`<rpc-reply><data><ports` + testNS + ">\n")
	for i := range ports {
		document = fmt.Appendf(document, `  <port>
    <name>ge-0/0/%d</name>
    <speed>%d</speed>
    <up>true</up>
    <tag>uplink</tag>
    <shaping><rate>1000000</rate></shaping>
    <laser%s><medium xmlns:t="urn:example:ncmp-test">t:copper</medium></laser>
  </port>
`, i, speed, vendorNS)
	}
	return append(document, "</ports></data></rpc-reply>"...)
}

func convertReply(t testing.TB, q Query, document []byte) {
	tree, err := q.path.schema.DecodeXML(document)
	if err != nil {
		t.Fatal(err)
	}
	if _, found := tree.JSON(q); !found {
		t.Fatal("absent")
	}
}

// BenchmarkRead sets the whole conversion of a reply against encoding/xml only passing over it.
func BenchmarkRead(b *testing.B) {
	q, err := NewQuery(pathOf(b, testSchema(b), "ports"), "", 0)
	require.NoError(b, err)
	for _, ports := range []int{1, 1000} {
		document := portsDocument(ports, 1000)
		b.Run(fmt.Sprint(ports, "ports"), func(b *testing.B) {
			b.SetBytes(int64(len(document)))
			b.ReportAllocs()
			for b.Loop() {
				convertReply(b, q, document)
			}
			start := time.Now()
			for range b.N {
				if err := xml.NewDecoder(bytes.NewReader(document)).Decode(new(struct{})); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(time.Since(start)), "of-encoding/xml")
		})
	}
}

// BenchmarkDiffAndApply changes every entry of a list. The time for an entry should not grow with the list.
func BenchmarkDiffAndApply(b *testing.B) {
	s := testSchema(b)
	for _, ports := range []int{1000, 50_000} {
		b.Run(fmt.Sprint(ports, "ports"), func(b *testing.B) {
			from, err := s.DecodeXML(portsDocument(ports, 1))
			require.NoError(b, err)
			to, err := s.DecodeXML(portsDocument(ports, 2))
			require.NoError(b, err)
			for b.Loop() {
				_, err := from.Apply(Diff(s.Root(), from, to).Edits...)
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*ports), "ns/entry")
		})
	}
}

func TestReadAllocatesInBlocks(t *testing.T) {
	q, err := NewQuery(pathOf(t, testSchema(t), "ports"), "", 0)
	require.NoError(t, err)
	document := portsDocument(1000, 1000)
	require.Less(t, testing.AllocsPerRun(1, func() { convertReply(t, q, document) }), 200.0, "for 9,000 nodes")
}
