export function setTag(property, content) {
  const tag = document.querySelector(`meta[property="${property}"]`) ?? document.createElement('meta');
  tag.setAttribute('property', property);
  document.head.append(Object.assign(tag, { content }));
}
