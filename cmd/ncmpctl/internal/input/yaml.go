package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/ncmp/internal/plainjson"
)

const maxDepth = 200

var (
	// The library refuses the directive of the version that it reads.
	versionDirective = regexp.MustCompile(`\A((?:\s|#.*)*%YAML[ \t]+1\.)2`)
	lineOfError      = regexp.MustCompile(`^yaml: (?:line (\d+): )?(unknown anchor '(.*)' referenced|.*)`)
	// oldBoolean is one in YAML 1.1, which Ansible reads, and text in YAML 1.2.
	oldBoolean = regexp.MustCompile(`^(?i:yes|no|on|off)$`)
	// hiddenSpace is white space that YAML does not take for indentation, or for the space after a colon or a dash.
	hiddenSpace = regexp.MustCompile(`(^-?|:)[^\P{Z} ]|^\p{Cf}`)
	// strayCharacter is what the library's errors do not name: a tab as indentation, a Markdown fence, or an odd space after a colon.
	strayCharacter = regexp.MustCompile(`^ *[\t\x60]|:[^\P{Z} ]`)
)

// A converter turns YAML into JSON, and refuses what its author may have meant otherwise.
type converter struct {
	File
	lines []string
	out   []byte
	// merged counts the members that merge keys have brought, which can grow as fast as aliases.
	merged int
}

func (f File) yamlAsJSON() (json.RawMessage, error) {
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(versionDirective.ReplaceAll(f.Text, []byte("${1}1")))); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF) && (root == nil || root.Kind == yaml.ScalarNode):
			return nil, f.fault(0, "it holds no JSON or YAML object")
		case errors.Is(err, io.EOF):
			c := &converter{File: f, lines: strings.Split(string(f.Text), "\n")}
			err := c.node(root, 0)
			return c.out, err
		case err != nil:
			return nil, f.notYAML(err)
		case document.Content[0].ShortTag() == "!!null":
		case root != nil:
			return nil, f.fault(document.Line, "a second YAML document starts; give one")
		default:
			root = document.Content[0]
		}
	}
}

// notYAML adds the line where the library leaves it out: on the first, and for an alias.
func (f File) notYAML(err error) error {
	match := lineOfError.FindStringSubmatch(err.Error())
	if match == nil {
		return f.fault(0, "it is not YAML: %v", err)
	}
	line, _ := strconv.Atoi(match[1])
	if match[3] != "" {
		line = f.lineAt(max(0, bytes.Index(f.Text, []byte("*"+match[3]))))
	} else if line == 0 && strings.Contains(match[2], "control characters") {
		line = f.lineAt(max(0, bytes.IndexFunc(f.Text, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\r\n", r) })))
	}
	line = max(1, line)
	// A line that lacks the space after its colon is noticed only on the next.
	lines := strings.Split(string(f.Text), "\n")
	for i := max(0, line-2); i < min(line, len(lines)); i++ {
		if found := strayCharacter.FindString(lines[i]); found != "" {
			return f.fault(line, "it is not YAML: %s; see %+q on line %d", match[2], found, i+1)
		}
	}
	return f.fault(line, "it is not YAML: %s", match[2])
}

func (c *converter) node(node *yaml.Node, depth int) error {
	if err := c.check(node, depth); err != nil {
		return err
	}
	switch node.Kind {
	case yaml.AliasNode:
		return c.node(node.Alias, depth+1)
	case yaml.MappingNode:
		return c.mapping(node, depth)
	case yaml.SequenceNode:
		c.out = append(c.out, '[')
		for i, element := range node.Content {
			if i > 0 {
				c.out = append(c.out, ',')
			}
			if err := c.node(element, depth+1); err != nil {
				return err
			}
		}
		c.out = append(c.out, ']')
		return nil
	default:
		return c.scalar(node)
	}
}

func (c *converter) check(node *yaml.Node, depth int) error {
	switch {
	case depth > maxDepth || len(c.out)+c.merged > maxBytes:
		return c.fault(node.Line, "it nests too deeply, or its aliases make it over %d MiB", maxBytes>>20)
	case node.Style&yaml.TaggedStyle != 0 && !slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!binary", "!!timestamp"}, node.Tag):
		return c.fault(node.Line, "the tag %s cannot be sent; write the value itself, or put quotes around text that starts with !", node.Tag)
	case node.Kind == yaml.ScalarNode && node.Style == 0 && hiddenSpace.MatchString(node.Value):
		return c.fault(node.Line, "%+.100q has a space that YAML takes for text, such as a no-break space; use plain spaces, or quotes", node.Value)
	}
	return nil
}

type member struct {
	key, value *yaml.Node
}

func (c *converter) mapping(node *yaml.Node, depth int) error {
	members, err := c.members(node, depth)
	if err != nil {
		return err
	}
	c.out = append(c.out, '{')
	for i, m := range members {
		if i > 0 {
			c.out = append(c.out, ',')
		}
		if m.value.ShortTag() == "!!null" && m.value.Value == "" && touchesHash(m.key.LineComment+m.value.LineComment) {
			return c.fault(m.key.Line, "the value of %q starts with #, which makes it a comment; put it in quotes", m.key.Value)
		}
		c.out = append(append(c.out, plainjson.Bytes(m.key.Value)...), ':')
		if err := c.node(m.value, depth+1); err != nil {
			return err
		}
	}
	c.out = append(c.out, '}')
	return nil
}

func touchesHash(comment string) bool {
	return len(comment) > 1 && !strings.ContainsRune(" #\t", rune(comment[1]))
}

// members puts those of a merge key in its place. A mapping's own win over them, and earlier ones over later.
func (c *converter) members(node *yaml.Node, depth int) (members []member, err error) {
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		switch key := pair[0]; {
		case key.Kind != yaml.ScalarNode:
			return nil, c.fault(key.Line, "a key must be plain text")
		case seen[key.Value]:
			return nil, c.fault(key.Line, "%q is given twice", key.Value)
		}
		if err := c.check(pair[0], depth); err != nil {
			return nil, err
		}
		seen[pair[0].Value] = true
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].ShortTag() != "!!merge" {
			members = append(members, member{pair[0], pair[1]})
			continue
		}
		merged, err := c.merge(pair[1], depth+1)
		if err != nil {
			return nil, err
		}
		for _, m := range merged {
			c.merged++
			if !seen[m.key.Value] {
				members, seen[m.key.Value] = append(members, m), true
			}
		}
	}
	return members, nil
}

func (c *converter) merge(source *yaml.Node, depth int) (members []member, err error) {
	c.merged += 16
	if err := c.check(source, depth); err != nil {
		return nil, err
	}
	switch source.Kind {
	case yaml.AliasNode:
		return c.merge(source.Alias, depth+1)
	case yaml.MappingNode:
		return c.members(source, depth)
	case yaml.SequenceNode:
		for _, element := range source.Content {
			some, err := c.merge(element, depth+1)
			if err != nil {
				return nil, err
			}
			members, c.merged = append(members, some...), c.merged+len(some)
		}
		return members, nil
	default:
		return nil, c.fault(source.Line, "<< takes a mapping, or a list of them")
	}
}

func (c *converter) scalar(node *yaml.Node) error {
	tag, text, plain := node.ShortTag(), node.Value, node.Style == 0
	switch {
	case tag == "!!null" && text == "" && node.Anchor != "":
		return c.fault(node.Line, "&%s is an anchor without a value; put quotes around text that starts with &", node.Anchor)
	case tag == "!!null":
		text = "null"
	case tag == "!!bool":
		text = strings.ToLower(text)
	case tag == "!!int", tag == "!!float":
	case plain && oldBoolean.MatchString(text):
		return c.fault(node.Line, "%s could be a boolean or text; write true or false, or put it in quotes", text)
	case plain && strings.Contains(text, " - ") && node.Line <= len(c.lines) && !strings.Contains(c.lines[node.Line-1], text):
		return c.fault(node.Line+1, "it is indented too far for an entry of a list, and would be joined to the text above")
	default:
		c.out = append(c.out, plainjson.Bytes(text)...)
		return nil
	}
	// 010 is 8 to YAML, 10 to a person, and often a key that is text.
	if !json.Valid([]byte(text)) {
		return c.fault(node.Line, "%s could be a number or text; put it in quotes, or write the plain number", text)
	}
	c.out = append(c.out, text...)
	return nil
}
