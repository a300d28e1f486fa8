import { extractTestPreview, og } from '../../test/pages.ts';

const getTitle = (title: string) => extractTestPreview(og('title', title.replaceAll('"', '&quot;'))).title;

test.each([
  ['One boat.<br>Two shores.', 'One boat. Two shores.'],
  ['One boat <BR> Two shores', 'One boat Two shores'],
  ['One boat,<br /> two shores', 'One boat, two shores'],
  ['One boat&lt;br&gt;two shores<br>', 'One boat two shores'],
  ['一艘の船<br>二つの岸', '一艘の船 二つの岸'],
  ['The element<br>of surprise', 'The element of surprise'],
  ['Genome of <i>E. coli</i> and CO<sub>2</sub>', 'Genome of E. coli and CO2'],
  ['Donau<wbr>dampfschiff', 'Donaudampfschiff'],
  ['Role of <scp>DNA</scp> in <jats:italic>Vibrio</jats:italic>', 'Role of DNA in Vibrio'],
  ['<ruby>漢字<rp>(</rp><rt>かんじ</rt><rp>)</rp></ruby>の本', '漢字の本'],
  ['One <style>.a{color:red}</style>boat<o:p></o:p>', 'One boat'],
  ['<table><tr><td>One</td><td>boat</td></tr></table>', 'One boat'],
  ['<b> One </b> boat', 'One boat'],
  ['<p>One boat', 'One boat'],
  ['One <span class="red">boat', 'One boat'],
  ['One boat <a href="https://exa', 'One boat'],
  ['<![CDATA[One boat]]>', 'One boat'],
  ['One <!-- -->boat', 'One boat'],
])('markup is removed from %s', (title, expected) => expect(getTitle(title)).toBe(expected));

test.each([
  'The <br> element',
  '<br>: The Line Break element',
  'Why <br> is not for spacing',
  'How to use <br>',
  'What does </div> do?',
  'Between <style> and </style>',
  'Why <table> layouts fail',
  '<br> vs <br/> vs <br />',
  'When to close a </p> tag',
  'The <a href="#"> tag explained',
  'Styling `<hr>` rules',
  'List<String> and Option<a>',
  '1 < 2 and 3 > 2',
])('%s keeps its angle brackets', (title) => expect(getTitle(title)).toBe(title));
