/** Templates that exceed any time limit: one in Liquid, and one in takumi, which only a kill can end. */
export const ENDLESS_LOOP_HTML =
  '{% assign a = (1..9999) %}{% for i in a %}{% for j in a %}{% for k in a %}{% endfor %}{% endfor %}{% endfor %}';
export const SLOW_BLUR_HTML =
  '{% for i in (1..1500) %}<div style="position:absolute;width:900px;height:600px;background:red;filter:blur(90px)"></div>{% endfor %}';
